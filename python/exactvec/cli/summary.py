"""The summary that ends a run."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import click

from exactvec.model.embedding import Embedding
from exactvec.pairs import Pairs
from exactvec.recommend.model import LogEmbedding
from exactvec.solve.report import Report
from exactvec.support.display import cell_text, flat_rows, text_table


class Summary:
    """Collects facts from its creation on, and prints them for people or as JSON."""

    def __init__(self, as_json: bool, quiet: bool) -> None:
        self._as_json, self._quiet = as_json, quiet
        self._began = time.monotonic()
        self._values: dict[str, Any] = {}
        self._shown: dict[str, Any] = {}

    def add(self, values: Mapping[str, Any], shown: Mapping[str, Any] | None = None) -> None:
        """`shown` is the same in words, where the values would not read well."""
        self._values |= {name.replace(" ", "_"): value for name, value in values.items()}
        self._shown |= values if shown is None else shown

    def add_pairs(self, pairs: Pairs) -> None:
        rows, columns = pairs.shape
        self.add({"kind": pairs.kind, "keys": rows, "contexts": columns}, shown={})
        self.add(pairs.summary)
        self.add({"input settings": pairs.settings}, {"sample": pairs.settings.get("sample")})

    def add_fit(self, model: Embedding) -> None:
        assert model.report and model.definition
        definition = model.definition
        settings = {name: getattr(definition, name) for name in ("method", "penalty", "weighting")}
        words = f"{len(model):,} × {model.dim:,}, penalty {definition.penalty:.3g}"
        self.add({"dim": model.dim, **settings}, {"vectors": words})
        report = {name: value for name, value in asdict(model.report).items() if name != "history"}
        self.add(report, _in_words(model.report))
        if model.replicates is not None:
            self.add({"replicates": len(model.replicates)})
        if model.report.tuning:
            self.add({}, _tuning_in_words(model.report.tuning))
        if subwords := model.subwords:
            facts = {"n-grams": len(subwords.codes), "share": subwords.share}
            use = f"share {subwords.share:.2g}" if subwords.share else "used for unseen keys only"
            self.add({"subwords": facts}, {"subwords": f"{len(subwords.codes):,} n-grams, {use}"})
        if isinstance(model, LogEmbedding) and (lists := model.histories):
            note = (
                f"those of {len(lists.users):,} users go beside an .npz, in a private file; "
                "for a model to share, use --no-histories"
            )
            self.add({"histories": len(lists.users)}, {"histories": note})
        zeros = int(model.space.is_zero.sum())
        self.add({"keys with no pairs": zeros}, shown=None if zeros else {})

    def print(self, files: Sequence[str] = ()) -> None:
        seconds = time.monotonic() - self._began
        shown = {"wrote": list(files) or None, "time": f"{seconds:,.1f} s"}
        self.add({"files": list(files), "seconds": round(seconds, 3)}, shown)
        if self._as_json:
            print_json(self._values)
        elif not self._quiet:
            click.echo(text_table(flat_rows(self._shown)))


def _in_words(report: Report) -> dict[str, str | None]:
    error = report.far_field_error
    rough = f", of which {report.rough_iterations} on a rough far field"
    return {
        "solved": report.solved,
        "objective": f"{report.objective:,.7g} "
        f"({report.objective / report.total_weight:.4f} nats a pair)",
        "far-field error": None if error is None else f"{error:+.4f} nats a pair",
        "light pairs": f"{report.light_share:.1%} of the weight" if report.light_share else None,
        "true objective": None
        if error is None
        else f"{(report.true_objective or 0) / report.total_weight:.4f} nats a pair",
        "gradient norm": f"{report.gradient_norm:.4g}",
        "iterations": f"{report.iterations}{rough if report.rough_iterations else ''}",
        "stopped": report.stop_reason,
    }


def _tuning_in_words(tuning: dict[str, Any]) -> dict[str, Any]:
    if "skipped" in tuning:
        return {"tuning": f"skipped: {tuning['skipped']}"}
    tried: dict[str, list[str]] = {}
    for label, score in tuning["trials"].items():
        name, _, value = label.partition(" ")
        tried.setdefault(name, []).append(f"{value} ({score:.4f})")
    return {
        "tried": tried,
        "chosen": [
            f"{name.replace('_', ' ')} {cell_text(value)}"
            for name, value in tuning["chosen"].items()
        ],
        "held-out score": f"{tuning['measure']} {tuning['score']:.4f} on {tuning['held_out']:,} "
        f"cases; by popularity {tuning['popularity']:.4f}",
    }


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))
