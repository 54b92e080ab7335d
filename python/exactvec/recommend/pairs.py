"""The pairs of a log."""

from dataclasses import dataclass, replace

from exactvec.features.encoding import Encoding, FeatureTable
from exactvec.matrices.weights import Size
from exactvec.pairs import Pairs
from exactvec.recommend import tuning
from exactvec.recommend.histories import Histories
from exactvec.support.errors import InputError

# For each kind of co-occurrence counts, and a copy while they are put together.
BYTES_A_PARTNER = 48


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LogPairs(Pairs):
    """The fit makes its matrices from `histories`, since it holds some of them out."""

    histories: Histories
    features: FeatureTable | None = None
    encoding: Encoding | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.histories.items != self.shape[1] or not self.histories.users:
            raise InputError("the histories part is damaged: it does not match the pairs")

    @property
    def size(self) -> Size:
        size = self.weights.size
        partners = min(size.columns * tuning.PARTNERS_KEPT, 8 * size.observed)
        return replace(
            size, assortative=True, searched=True, extra_bytes=BYTES_A_PARTNER * partners
        )

    @property
    def on_by_default(self) -> tuple[str, ...]:
        return ("tune",)


class InteractionPairs(LogPairs):
    """Users × items. The model's keys will be the items."""

    @property
    def model_keys(self) -> list[str]:
        return self.context_keys


class SessionPairs(LogPairs):
    """Items × items."""
