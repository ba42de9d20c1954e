"""Where the dots, lines and labels of a graph go. The templates turn them into SVG."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

from second_brain.notes.graph import LINK, Edge
from second_brain.text import shorten
from second_brain.viewer.page_graph import Node, Part
from second_brain.viewer.render import url

WIDTH, MARGIN_X, MARGIN_Y = 1000, 105, 36
LETTER, LINE = 7, 16  # The room that a label takes.
ZOOMS = (1, 2, 4)  # The style sheet has the same.
COLOURS, LEAST_GAP, ALWAYS_NAMED = 6, 28, 12
KIND_COLOURS = {"decision": 1, "lesson": 2, "failure": 3, "rule": 4, "preference": 4, "blocker": 5}
# Everything is pulled toward a hidden middle, or parts that are not joined would drift apart.
MIDDLE, PULL = 0, 0.06

Point = tuple[float, float]


class Dot(NamedTuple):
    title: str
    label: str
    href: str
    x: float
    y: float
    radius: float
    colour: int
    is_faded: bool = False
    zoom: int = 0  # The least at which its label has room. 0 if it never has.


class Line(NamedTuple):
    source: int
    target: int
    style: str


class Picture(NamedTuple):
    dots: list[Dot]
    lines: list[Line]
    legend: dict[str, int]
    height: int


def of_pages(part: Part, nodes: Sequence[Node], edges: Sequence[Edge]) -> Picture:
    places, height = layout(part.pages, part.pairs)
    degrees = Counter(page for pair in part.pairs for page in pair)
    # A person's own vault has no kinds, but it has folders.
    has_kinds = any(node.kind != "note" for node in nodes)
    legend = {n.kind: KIND_COLOURS.get(n.kind, 0) for n in nodes} if has_kinds else {}
    legend = dict(sorted(legend.items())) or _folder_colours(part.pages)
    scale = min(1.5, 8 / math.sqrt(max(degrees.values(), default=1)))
    dots = [
        Dot(
            node.title,
            shorten(node.title, 30),
            url("page", id=node.id),
            *places[node.id],
            3.5 + scale * math.sqrt(degrees[node.id]),
            legend.get(node.kind if has_kinds else _folder(node.id), 0),
            node.is_retired,
        )
        for node in nodes
    ]
    at = {node.id: number for number, node in enumerate(nodes)}
    lines = [Line(at[edge.source], at[edge.target], _style(edge)) for edge in edges]
    return Picture(_labelled(dots), lines, legend, height)


def _style(edge: Edge) -> str:
    return ("link" if edge.type == LINK else "relation") + " unreviewed" * (not edge.is_reviewed)


def of_files(files: Sequence[Mapping[str, Any]], uses: Sequence[tuple[str, str]]) -> Picture:
    at = {each["path"]: number for number, each in enumerate(files)}
    places, height = layout(tuple(at), tuple(uses))
    legend = _folder_colours(list(at))
    names = Counter(path.rpartition("/")[2] for path in at)
    top = max((each["rank"] for each in files), default=0) or 1
    dots = []
    for each in files:
        name = (path := each["path"]).rpartition("/")[2]
        label = shorten("/".join(path.split("/")[-2:]) if names[name] > 1 else name, 30)
        radius, colour = 4 + 9 * math.sqrt(each["rank"] / top), legend.get(_folder(path), 0)
        dots.append(Dot(path, label, url("code", path=path), *places[path], radius, colour))
    return Picture(_labelled(dots), [Line(at[a], at[b], "link") for a, b in uses], legend, height)


def _folder(path: str) -> str:
    return f"{path.rpartition('/')[0] or '.'}/"


def _folder_colours(paths: Sequence[str]) -> dict[str, int]:
    folders = [folder for folder, _ in Counter(map(_folder, paths)).most_common()]
    colours = dict(zip(folders, range(1, COLOURS), strict=False))
    return colours | ({"elsewhere": 0} if len(folders) >= COLOURS else {})


@lru_cache(8)
def layout(
    names: tuple[str, ...], pairs: tuple[tuple[str, str], ...]
) -> tuple[dict[str, Point], int]:
    """Each name's place, the same every time, and the picture's height."""
    import networkx

    height = min(640, 260 + 12 * len(names))
    if len(names) < 2:
        return dict.fromkeys(names, (WIDTH / 2, height / 2)), height
    graph = networkx.Graph()
    graph.add_weighted_edges_from((MIDDLE, name, PULL) for name in names)
    degrees = Counter(name for pair in pairs for name in pair)
    # A hub's lines pull less, or everything would end up on top of it.
    graph.add_weighted_edges_from((a, b, min(degrees[a], degrees[b]) ** -0.5) for a, b in pairs)
    found = networkx.spring_layout(graph, iterations=200, seed=1)
    xs = _spread([float(found[name][0]) for name in names], MARGIN_X, WIDTH - MARGIN_X)
    ys = _spread([float(found[name][1]) for name in names], MARGIN_Y, height - MARGIN_Y)
    points = _apart([complex(x, y) for x, y in zip(xs, ys, strict=True)])
    places = {n: (round(p.real, 1), round(p.imag, 1)) for n, p in zip(names, points, strict=True)}
    return places, height


def _apart(points: list[complex]) -> list[complex]:
    """Dots with the same neighbours land on each other."""
    for _ in range(10):
        for a, b in combinations(range(len(points)), 2):
            if (distance := abs(gap := points[b] - points[a] or 1)) < LEAST_GAP:
                push = gap * (LEAST_GAP / distance - 1) / 2
                points[a], points[b] = points[a] - push, points[b] + push
    return points


def _spread(values: list[float], start: float, end: float) -> list[float]:
    """Halfway between true to scale and evenly spaced, which opens up a crowded middle."""
    low, span = min(values), (max(values) - min(values)) or 1
    ranks = {value: rank / (len(values) - 1) for rank, value in enumerate(sorted(values))}
    return [start + (end - start) * ((v - low) / span + ranks[v]) / 2 for v in values]


def _labelled(dots: list[Dot]) -> list[Dot]:
    """The largest first, wherever a label has room. The rest show when pointed at."""
    ranked = sorted(range(len(dots)), key=lambda number: -dots[number].radius)
    for zoom in ZOOMS:
        labels = [_label(dot, zoom) for dot in dots if dot.zoom]
        circles = [(dot.x * zoom, dot.y * zoom, dot.radius) for dot in dots]
        for rank, number in enumerate(ranked):
            x, y, reach = label = _label(dots[number], zoom)
            others = labels + (circles if rank >= ALWAYS_NAMED else [])
            if not dots[number].zoom and all(
                abs(x - at) > reach + r or abs(y - level) > LINE - 3 for at, level, r in others
            ):
                labels.append(label)
                dots[number] = dots[number]._replace(zoom=zoom)
    return dots


def _label(dot: Dot, zoom: int) -> tuple[float, float, float]:
    """Its middle and half its width. Zooming moves dots apart, and makes nothing larger."""
    return dot.x * zoom, dot.y * zoom + dot.radius + LINE / 2 + 2, len(dot.label) * LETTER / 2 + 2
