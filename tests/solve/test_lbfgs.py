import copy

import numpy as np
import pytest
from scipy import optimize

from exactvec.optimize.lbfgs import REFUSED, Memory, State, maximize
from exactvec.optimize.stopping import Stopping


def valley(point, gradient):
    gradient[:] = -optimize.rosen_der(point)
    return -optimize.rosen(point)


def test_it_finds_scipys_optimum_in_about_as_many_evaluations():
    start = np.zeros(20)
    options = {"maxcor": 6, "gtol": 1e-9, "ftol": 0}
    oracle = optimize.minimize(
        optimize.rosen, start, jac=optimize.rosen_der, method="L-BFGS-B", options=options
    )
    found = maximize(valley, State.at(start), Stopping(1000, 1e-9))
    assert found.gradient_norm <= 1e-9
    assert np.allclose(found.state.point, oracle.x, atol=1e-7)
    assert found.state.evaluations < 1.5 * oracle.nfev


def test_a_saved_state_carries_on_to_the_same_bits():
    states = []
    whole = maximize(
        valley,
        State.at(np.zeros(20)),
        Stopping(30),
        observe=lambda state: states.append(copy.deepcopy(state)),
    ).state
    for state in states[::7]:
        resumed = maximize(valley, state, Stopping(30)).state
        assert resumed.point.tobytes() == whole.point.tobytes()
        assert (resumed.history, resumed.evaluations) == (whole.history, whole.evaluations)


@pytest.mark.parametrize(
    ("stopping", "reason"),
    [(Stopping(3), "limit"), (Stopping(1000, gain_tol=0.2, baseline=-19), "levelled off")],
)
def test_stopping_early_is_not_called_convergence(stopping, reason):
    found = maximize(valley, State.at(np.zeros(20)), stopping)
    assert found.gradient_norm > stopping.gradient_tol
    assert reason in found.stop_reason


def test_a_step_into_overflow_is_taken_back():
    def cliff(point, gradient):
        gradient[:] = 0.1 - point
        return np.nan if point[0] > 0.2 else -((point[0] - 0.1) ** 2) / 2

    assert maximize(
        cliff, State.at(np.array([-50.0])), Stopping(50, 1e-9)
    ).state.point == pytest.approx(0.1)


def test_the_history_shortens_and_narrows_on_a_large_problem():
    small, large = (Memory.of(numbers, np.dtype("float32")) for numbers in (1000, 10**9))
    assert small.steps > large.steps >= 2
    assert (small.dtype.itemsize, large.dtype.itemsize) == (4, 2)


def test_a_history_in_half_precision_reaches_the_optimum_and_resumes_to_the_same_bits(tune):
    tune(WHOLE_MEMORY_NUMBERS=0)
    states, start = [], State.at(np.zeros(20, "float32"))
    whole = maximize(
        valley, start, Stopping(300, 1e-3), observe=lambda s: states.append(copy.deepcopy(s))
    )
    assert states[9].steps[0].dtype == np.uint16
    assert np.allclose(whole.state.point, 1, atol=1e-2)
    resumed = maximize(valley, states[9], Stopping(300, 1e-3))
    assert resumed.state.point.tobytes() == whole.state.point.tobytes()


def test_a_refused_step_leaves_the_state_as_it_was():
    three = maximize(valley, State.at(np.zeros(20)), Stopping(3)).state
    answers = iter([True, True, True, False, False])
    found = maximize(
        valley, State.at(np.zeros(20)), Stopping(9), accept=lambda *step: next(answers)
    )
    assert found.stop_reason == REFUSED and found.state.history == three.history
    assert np.array_equal([found.state.point, found.state.gradient], [three.point, three.gradient])


def test_a_refused_step_is_first_tried_shorter():
    shown, answers = [], iter([False, True])

    def accept(point, value):
        shown.append(point.copy())
        return next(answers)

    found = maximize(valley, State.at(np.zeros(20)), Stopping(1), accept=accept)
    assert np.allclose(shown[1], shown[0] / 3) and np.array_equal(found.state.point, shown[1])
