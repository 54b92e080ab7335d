"""Graphs that are not tables of edges: the formats of networkx, and lists of neighbours."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from exactvec.graph.edges import EDGE_ROLES, weight_attribute
from exactvec.matrix.files import Labelled
from exactvec.support.errors import InputError, import_extra, option
from exactvec.support.files import MAX_LINE_CHARACTERS, display_name, open_bytes
from exactvec.support.types import PathLike
from exactvec.tables.arrays import ARRAY_FORMATS, file_format, naming_damage
from exactvec.tables.cells import key_text
from exactvec.tables.columns import KeyCollector
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import names_roles
from exactvec.tables.rows import open_rows
from exactvec.tables.separator import SPACES, commonest_separator

NETWORKX_FORMATS = ("graphml", "gml", "gexf", "pajek")
GRAPH_FORMATS = ("edges", "adjlist", "grid", *NETWORKX_FORMATS, *ARRAY_FORMATS)
# Nodes, edges, whether lines hold a node's size, its weights and its edges', and how many weights.
_METIS_HEADER = re.compile(rb"\s*(\d{1,18})\s+(\d{1,18})(?:\s+([01]{1,3})(?:\s+(\d{1,9}))?)?\s*")
_PAJEK_OPENING = re.compile(rb"(?i)(?:\xef\xbb\xbf)?(?:\s*(?:%|\*network).*\n)*\s*\*vertices\s")
_COMMENT = re.compile(r"[\s\0]#+([^\s\0])?")

Neighbours = tuple[str, Sequence[str], Sequence[Any]]
"""A node, its neighbours, and the weight of each."""


def graph_format(path: PathLike, given: str | None) -> str | None:
    """None if the file may be a table of edges."""
    found: str | None = given or file_format(path)
    found = found if given or found in GRAPH_FORMATS[1:] else None
    if found in (None, "adjlist") and Path(path).is_file():
        with open_bytes(path) as file:
            if _PAJEK_OPENING.match(file.peek()):  # type: ignore[attr-defined]
                return "pajek"
            if _is_metis(iter(partial(file.readline, MAX_LINE_CHARACTERS), b"")):
                raise InputError(
                    f"{path} is in METIS format, which is not read; convert it to a list of edges. "
                    "If it only looks like METIS, start it with a line that holds just '#'"
                )
    return found


def _is_metis(lines: Iterator[bytes]) -> bool:
    """After the header, line i lists the neighbours of node i, so each edge is there twice."""
    lines = (line for line in lines if not line.startswith(b"%"))
    if not (header := _METIS_HEADER.fullmatch(next(lines, b""))):
        return False
    nodes, edges, flags, weights = (int(field or 0) for field in header.groups())
    first, step = flags // 100 + flags // 10 % 10 * (weights or 1), 1 + flags % 10
    node = ends = 0
    for node, line in enumerate(lines, 1):
        for cell in line.split()[first::step]:
            if not (cell.isdigit() and node <= nodes and node != float(cell) <= nodes):
                return False
            ends += 1
    return node >= nodes and 0 < ends == 2 * edges


def read_networkx(path: PathLike, format: str) -> Any:
    networkx = import_extra("networkx", "networkx")
    with open_bytes(path) as file, naming_damage(display_name(path), format):
        if format in ("graphml", "gexf"):
            return getattr(networkx, f"read_{format}")(file)
        text = file.read().decode("utf-8-sig")
        if format == "pajek":
            return _parse_pajek(networkx, text)
        graph = networkx.parse_gml(text, label="id")
    # In GML a label is optional, and need not be unique.
    labels = networkx.get_node_attributes(graph, "label")
    are_names = len(set(map(str, labels.values()))) == len(graph)
    return networkx.relabel_nodes(graph, labels) if are_names else graph


def _parse_pajek(networkx: Any, text: str) -> Any:
    """networkx takes all that follows the first heading of edges for edges, and merges labels."""
    text = re.sub(r"(?im)^[ \t]*(?:(?:%|\*network).*|\r)?(?:\n|\Z)", "", text)
    sections = [part.strip().split("\n") for part in re.split(r"(?m)^[ \t]*(?=\*)", text)]
    sections = [lines for lines in sections if len(lines) > 1]
    headings = " ".join(lines[0].split()[0].lower() for lines in sections)
    if re.fullmatch(r"\*vertices \*(edges|arcs|matrix)", headings):
        vertices, edges = sections
        if (count := int(vertices[0].split()[1])) == len(vertices) - 1:
            graph = networkx.parse_pajek([f"*vertices {count}", *vertices[1:], *edges])
            if len(graph) == count and all("id" in graph.nodes[node] for node in graph):
                return graph
    raise ValueError(
        "it must list every vertex with a label of its own, and then have one section of *Edges, "
        "*Arcs or *Matrix; convert any other Pajek file to a list of edges"
    )


def read_adjacency_list(path: PathLike, options: TableOptions) -> Labelled:
    """networkx starts its comments with a bare #, anywhere in a line."""
    comments = options.comments

    def separator(lines: Sequence[str]) -> str:
        bare = lines if comments is False else [_COMMENT.split(line)[0] for line in lines]
        return commonest_separator(bare, SPACES)

    with open_rows(path, replace(options, comments=comments is not False), separator) as rows:

        def lists() -> Iterator[Neighbours]:
            for line, cells in rows.each(bool(options.header)):
                if comments is not False and (note := _COMMENT.search(text := "\0".join(cells))):
                    if note[1] and comments is None:
                        cure = f"pass {option('comments', True)} or {option('comments', False)}"
                        raise rows.error(line, f"# may start a comment or a node's name; {cure}")
                    cells = text[: note.start()].rstrip().split("\0")
                node, *cells = cells
                if len(cells) == 1 and cells[0].replace(" ", "").isdecimal():  # As in `1⇥2 3`.
                    cells = cells[0].split()
                if not node or any(cell.startswith("{") for cell in cells):
                    raise rows.error(line, "expected a node and then its neighbours, by name")
                neighbours = list(filter(None, cells))
                yield node.removesuffix(":") or node, neighbours, [1] * len(neighbours)

        return _matrix_of(rows.name, lists())


def dict_matrix(graph: Mapping[Any, Any], weight: str | None) -> Labelled:
    """From each node to a list of neighbours, or to a dict of their weights or attributes."""
    if len(graph) <= len(EDGE_ROLES) and names_roles(list(map(str, graph)), EDGE_ROLES):
        raise InputError("this dict looks like the columns of a table; make a data frame of it")
    edges = (
        edge for around in graph.values() if isinstance(around, Mapping) for edge in around.values()
    )
    attribute, _ = weight_attribute((edge for edge in edges if isinstance(edge, Mapping)), weight)

    def lists() -> Iterator[Neighbours]:
        for node, around in graph.items():
            if isinstance(around, str | bytes) or not isinstance(around, Iterable):
                raise InputError(
                    "a dict must take each node to its neighbours, or each pair of nodes to a "
                    f"weight; it takes {node!r:.40} to {around!r:.40}"
                )
            names: list[Any] = list(map(key_text, [node, *around]))
            if None in names:
                raise InputError(f"the dict: {node!r:.40} or one of its neighbours is missing")
            values = around.values() if isinstance(around, Mapping) else [1] * (len(names) - 1)
            weights = [x.get(attribute, 1) if isinstance(x, Mapping) else x for x in values]
            yield names[0], names[1:], weights

    return _matrix_of("the dict", lists())


def _matrix_of(name: str, lists: Iterable[Neighbours]) -> Labelled:
    from scipy import sparse

    collector, sizes = KeyCollector(), []
    weights: list[Any] = []
    for node, neighbours, values in lists:
        collector.extend([node, *neighbours])
        sizes.append(len(neighbours))
        weights.extend(values)
    if not weights:
        raise InputError(f"{name} has no edges")
    nodes, firsts = collector.finish(), np.cumsum([0, *sizes[:-1]]) + np.arange(len(sizes))
    ends = nodes.codes[firsts].repeat(sizes), np.delete(nodes.codes, firsts)
    with naming_damage(name, "weights"):
        matrix = sparse.csr_array((np.array(weights, np.float64), ends), (len(nodes.distinct),) * 2)
    return Labelled(name, matrix, nodes.distinct, notes={"layout": "a node and its neighbours"})
