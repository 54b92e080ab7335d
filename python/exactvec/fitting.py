"""Pairs in, Embedding out."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

from exactvec.jobs import job_of
from exactvec.model.embedding import Embedding, check_model
from exactvec.pairs import Pairs, check_pairs
from exactvec.solve.job import Job, open_job, using_device
from exactvec.solve.settings import Settings, device_type
from exactvec.support.errors import InputError, option
from exactvec.support.progress import ProgressOption
from exactvec.support.resources import Resources, serial_blas
from exactvec.support.spool import paging_out
from exactvec.support.types import PathLike
from exactvec.training import Training, settings_record


def fit(
    pairs: Pairs,
    dim: int | None = None,
    *,
    method: str = Settings.method,
    penalty: float | None = None,
    weighting: str | None = None,
    full: bool = Settings.full,
    negative: float | None = None,
    smoothing: float | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    dtype: str = Settings.dtype,
    bootstrap: int | None = None,
    subwords: bool | None = None,
    tune: bool | None = None,
    start: Embedding | None = None,
    device: Any = None,
    checkpoint: PathLike | None = None,
    client: Any = None,
    memory: int | str | None = None,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> Embedding:
    """Embed the keys of `pairs`. No argument from `checkpoint` on changes a bit of the result.

    Args:
        pairs: What a builder such as `text_pairs`, or `load_pairs`, returned.
        dim: The length of each vector: 100, or that of `start`.
        method: "softmax" maximises word2vec's real objective, "sgns" the exact expectation of
            negative sampling, and "spectral" stops at the point that both start from.
        penalty: λ in the term −λ/2 (|W|² + |C|²). By default, the size of the counting noise,
            up to a limit that depends on `dim`.
        weighting: "none"; "damped", the counts to the power 0.75; or "rows", each row rescaled
            to the square root of its sum.
        full: Keep every term of the softmax, however many contexts there are.
        negative: For sgns, the number of negative samples k.
        smoothing: For sgns, the power on the context frequencies that they are drawn by.
        max_iter: The most iterations.
        tol: Stop when three iterations add less than this fraction of all that has been gained.
            1e-5 or less asks for convergence: a gradient under this fraction of the row sums.
        dtype: "float32" or "float64".
        bootstrap: Store this many refits on reweighted documents, for intervals. The pairs must
            have been counted with `keep_documents=True`.
        subwords: Learn from the keys' character n-grams too, which also gives `infer` its vectors
            for unseen words. By default this is on for text, and follows `start`.
        tune: Choose settings by trials on held-out data: by ranking for interactions and sessions,
            where it is the default, and the penalty by likelihood for any other input.
        start: A model to continue from, in its coordinates. Keys may be new.
        device: A PyTorch device, such as "cuda", on which to keep every term and every pair.
            The string "cpu" is the C++ core, which is the default.
        checkpoint: A folder in which to save the work, and from which to resume it.
        client: A dask client, or a scheduler's address, whose workers evaluate the objective.
        memory, temp_dir: Matrices beyond this budget, such as "4G", go to files in this folder.
        threads: By default, the cores that this process may use.
        progress: True reports on standard error; a function is called with each `Progress`.

    Returns:
        A model of the class that suits the pairs, such as `TextEmbedding`.

    Example:
        >>> model = ev.fit(ev.matrix_pairs([[4, 1], [1, 4]], keys=["a", "b"]), dim=2)
        >>> model.vectors.shape
        (2, 2)
    """
    arguments: dict[str, Any] = locals() | {"device": device_type(device)}
    settings = settings_from(start, **{x.name: arguments[x.name] for x in fields(Settings)})
    check_pairs("fit", pairs)
    resources = Resources.resolve(threads, memory, temp_dir)
    record = partial(settings_record, settings, start, resources.threads)
    with (
        using_device(device, settings, resources, client) as resources,
        open_job(record, resources, checkpoint, client, progress) as job,
    ):
        return fit_on(job, pairs, settings, start)


def fit_on(job: Job, pairs: Pairs, settings: Settings, start: Embedding | None) -> Embedding:
    """Train the kind of model that suits the pairs."""
    training = Training.of(job, pairs, settings, start)
    with serial_blas(), paging_out(job.resources.capped):
        return job_of(pairs.kind).train(pairs, training)


def settings_from(start: Embedding | None, dim: int | None = None, **others: Any) -> Settings:
    """The settings of a fit, whose `dim` follows the model that it starts from, if there is one."""
    if start is None:
        return Settings(Settings.dim if dim is None else dim, **others)
    check_model("start", start)
    if start.definition is None:
        raise InputError("plain vectors cannot be a start; only a model saved as .npz keeps enough")
    settings = settings_from(None, start.dim if dim is None else dim, **others)
    if settings.dim != start.dim:
        raise InputError(f"dim is {settings.dim}, but the start has {start.dim}; leave dim out")
    if settings.method == "spectral":
        raise InputError("start has no effect on the method spectral")
    if settings.tune:
        raise InputError(
            f"the start has seen the data that {option('tune')} would hold out; leave one out"
        )
    if settings.subwords is None and start.subwords:
        settings = replace(settings, subwords=True)
    method = "softmax" if start.definition.method == "spectral" else start.definition.method
    if settings.method != method:
        raise InputError(
            f"the start was fitted for {method}; continue it with {option('method', method)}"
        )
    return settings
