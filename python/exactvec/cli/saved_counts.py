"""The counts of a command line, kept in its checkpoint."""

from pathlib import Path

from exactvec.cli.source import FILE_OPTIONS, Source
from exactvec.pairs.corpus.files import find_files
from exactvec.pairs.pairs import Pairs, load_pairs
from exactvec.solve.checkpoint import Checkpoint
from exactvec.support.digest import digest_files
from exactvec.support.progress import stage

# These change no count, or are files, which are known by their contents.
_NOT_COMPARED = {"client", "memory", "temp_dir", "check_keys", *FILE_OPTIONS}


def checkpointed_pairs(source: Source, checkpoint: Checkpoint) -> Pairs:
    """A pipe cannot be checked without reading it, and a bootstrap needs the documents, so both
    are counted again. The fit then checks that the pairs are the same.
    """
    options = {name: value for name, value in source.options.items() if name not in _NOT_COMPARED}
    facts, files = {"kind": source.kind.name, **options}, find_files(source.files, field="")
    if source.kind.name == "pairs" or "keep_documents" in options or not all(map(_is_file, files)):
        checkpoint.claim("input", facts)
        return source.pairs()

    with stage(source.progress, "checking the input"):
        digest = digest_files(files, source.threads)
    checkpoint.claim("input", facts | {"the input's digest": digest})
    if checkpoint.path("counts").exists():
        with stage(source.progress, "reading the saved counts"):
            return load_pairs(checkpoint.path("counts"))
    pairs = source.pairs()
    with stage(source.progress, "saving the counts"):
        checkpoint.write("counts", pairs.save)
    return pairs


def _is_file(path: str) -> bool:
    return path != "-" and Path(path).is_file()
