"""Subwords, tuning, features and logs give the same bytes however the job is run."""

import json
from dataclasses import replace
from itertools import count

import pytest

import exactvec as ev
from exactvec import training
from exactvec.solve import checkpoint
from exactvec.solve.job import Job
from planted_groups import clicks, genres, inflected_lines, links, tags, tastes

# What to count, and the options of the fit.
JOBS = {
    "text": ("text words.txt", ""),
    "subwords": ("tokens words.txt", "--subwords"),
    "tune": ("tokens words.txt", "--tune"),
    "graph features": ("graph edges.csv --features tags.csv", ""),
    "tuned graph features": ("graph edges.csv --features tags.csv", "--tune"),
    "unrelated features": ("graph edges.csv --features noise.csv", ""),
    "interactions": ("interactions ratings.csv", ""),
    "item features": ("interactions ratings.csv --features genres.csv --min-count 20", ""),
    "sessions": ("sessions clicks.csv --gap 30m --features genres.csv", ""),
}


@pytest.fixture(params=JOBS)
def job(request):
    return JOBS[request.param]


@pytest.fixture
def train(command_line, saved, tmp_path, small_far_field, small_shards):
    """Train beside the inputs, and return the model's bytes."""

    def table(name, header, rows):
        saved("\n".join([header, *(",".join(map(str, row)) for row in rows)]), name)

    saved("\n".join(inflected_lines(200)), "words.txt")
    table("edges.csv", "source,target", links())
    table("tags.csv", "node,tag", ((node, tag) for node, own in tags(205).items() for tag in own))
    table("noise.csv", "node,tag", ((node, own[1]) for node, own in tags(205).items()))
    table("genres.csv", "item,tag", ((item, own[0]) for item, own in genres().items()))
    table("ratings.csv", "user,item,rating", ((*row, at % 4) for at, row in enumerate(tastes())))
    table(
        "clicks.csv",
        "user,item,time",
        ((s % 40, item, s * 3600 + at) for at, (s, item) in enumerate(clicks())),
    )

    def run(*arguments, output="model.npz"):
        status, _, errors = command_line(
            f"train {' '.join(arguments)} --dim 4 --max-iter 3 -q -o {output}"
        )
        assert not status, errors
        return (tmp_path / output).read_bytes()

    return run


def test_threads_memory_and_counting_first_change_no_byte(train, job, command_line):
    source, options = job
    expected = train(*job, "--threads 1")
    assert train(*job, "--threads 2 --memory 64G") == expected
    assert not command_line(f"count {source} -o pairs.npz --threads 3")[0]
    assert train("pairs pairs.npz", options, "--threads 3") == expected


def test_matrices_in_files_change_no_byte(train, job, monkeypatch):
    expected = train(*job)
    monkeypatch.setattr(
        training, "resources_for", lambda plan, resources: replace(resources, mapped=True)
    )
    assert train(*job) == expected


@pytest.mark.parametrize(
    "job", ["text", "tuned graph features", "item features", "sessions"], indirect=True
)
def test_workers_change_no_byte(train, job, cluster):
    assert train(*job, f"--scheduler {cluster.scheduler.address}") == train(*job)


def test_a_job_that_is_stopped_again_and_again_ends_with_the_same_bytes(
    train, job, command_line, monkeypatch, tmp_path
):
    expected, offer, offers = train(*job), Job.offer, count(1)
    monkeypatch.setattr(checkpoint, "SAVING_FRACTION", 1e9)

    def offer_and_stop(*arguments):
        offer(*arguments)
        if next(offers) in (2, 4, 7, 13, 19):
            raise KeyboardInterrupt

    monkeypatch.setattr(Job, "offer", offer_and_stop)
    command, stops = (
        f"train {' '.join(job)} --dim 4 --max-iter 3 -o resumed.npz --checkpoint saved",
        0,
    )
    while (status := command_line(command)[0]) == 130:
        stops += 1
    assert not status and stops > 1
    assert (tmp_path / "resumed.npz").read_bytes() == expected
    assert not list((tmp_path / "saved").iterdir())


def test_a_checkpoint_is_not_resumed_with_other_features(train, command_line, saved, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    command = (
        "train interactions ratings.csv --features genres.csv --dim 4 -o a.npz --checkpoint saved"
    )
    with monkeypatch.context() as patch:
        patch.setattr(Job, "offer", stop)
        assert command_line(command)[0] == 130
    saved("item,tag\ni1,other\ni2,other\n", "genres.csv")
    status, _, errors = command_line(command)
    assert status == 1 and "digest" in errors


def test_a_start_gives_the_same_bytes_or_is_refused(train, job, command_line):
    source, options = job
    train(*job, output="start.npz")
    if options == "--tune":
        assert (
            "has seen the data"
            in command_line(f"train {source} --tune --start start.npz -o a.npz")[2]
        )
    assert train(source, "--start start.npz --threads 1") == train(
        source, "--start start.npz --threads 3"
    )


def test_a_bootstrap_gives_the_same_bytes_or_is_refused_unread(train, job, command_line, tmp_path):
    kind = job[0].split()[0]
    if kind in ("text", "tokens"):
        assert train(*job, "--bootstrap 2 --threads 1") == train(*job, "--bootstrap 2 --threads 3")
        assert len(ev.load(tmp_path / "model.npz").replicates) == 2
    else:
        errors = command_line(f"train {kind} missing.csv --bootstrap 2 -o a.npz")[2]
        assert "takes text, tokens or baskets" in errors


def test_a_dry_run_sizes_the_job_and_too_little_memory_is_refused(
    train, job, command_line, tmp_path
):
    command, before = f"train {' '.join(job)} -o a.npz", set(tmp_path.iterdir())
    forecast = json.loads(command_line(f"{command} --dim 4 --dry-run --json")[1])
    assert 0 < forecast["least_memory_bytes"] < forecast["memory_bytes"]
    status, _, errors = command_line(f"{command} --memory 1M")
    assert status == 1 and "memory" in errors
    assert set(tmp_path.iterdir()) == before
