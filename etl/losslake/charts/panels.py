"""Turn a request for a plot into a figure: which series, on which axis, in which panel."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

import duckdb
import numpy as np

from losslake.charts.figure import Band, Figure, Limits, Line, Panel, x_range, y_range
from losslake.charts.runs import Run, counted, natural, seed_sets, some_names, values_of
from losslake.charts.series import (
    AXIS_COLUMNS,
    RATES,
    Floats,
    Key,
    Series,
    read_series,
    series_by_key,
    smoothed,
    thinned,
)
from losslake.errors import LosslakeError
from losslake.store.views import literal

_POINTS_PER_PANEL, _POINTS_PER_LINE = 100_000, 1_500
_TIME_UNITS = ((4 * 86400, 86400, "days"), (3 * 3600, 3600, "hours"), (300, 60, "minutes"), (0, 1, "seconds"))
_LACKS = {"tokens": "a token count", "epoch": "epochs", "time": "a clock"}
_DOUBTS = {
    "tokens": "tokens are estimated",
    "step": "the log has no steps, so its epochs or records are counted",
}


@dataclass(frozen=True)
class Request:
    metrics: Sequence[str]
    x: str | None
    smooth: float
    log_x: bool
    log_y: bool
    x_limits: Limits
    y_limits: Limits
    seeds: bool
    facet: str
    colour_by: str | None
    max_panels: int
    title: str | None


def build(connection: duckdb.DuckDBPyConnection, runs: dict[str, Run], request: Request) -> Figure:
    keys = _keys(connection, request.metrics)
    order = {run_id: at for at, run_id in enumerate(runs)}
    found = list(read_series(connection, keys[: request.max_panels]))
    if not found:
        raise LosslakeError(f"None of these runs has a clock to give {keys[0].title}.")
    found.sort(key=lambda series: order[series.run_id])
    axis = request.x or ("tokens" if all(_has(series, "tokens") for series in found) else "step")
    placed = [series for series in found if _has(series, axis)]
    if not placed:
        raise LosslakeError(_left_out(runs, found, placed, axis)[-1])
    notes = _left_out(runs, found, placed, axis)

    x_label, unit = {"step": "steps", "epoch": "epochs"}.get(axis, axis), 1
    if axis == "time":
        longest = min(max(np.nanmax(series.axes[axis]) for series in placed), request.x_limits[1] or np.inf)
        unit, x_label = next((size, name) for least, size, name in _TIME_UNITS if max(longest, 0) >= least)
        start, end = (limit and limit / unit for limit in request.x_limits)
        request = replace(request, x_limits=(start, end))

    facets = _facets(connection, runs, placed, keys, request.facet)
    if hidden := max(0, len(facets) - request.max_panels) + len(keys[request.max_panels :]):
        notes.append(
            f"{counted(hidden, 'more panel')} not drawn. Choose runs or metrics, or raise --max-panels."
        )
    sets = seed_sets(connection, runs) if request.seeds else {}
    if request.seeds and not sets:
        notes.append("No runs differ by seed alone. Declare a seed_group in losslake.toml to average some.")
    colours = values_of(connection, request.colour_by) if request.colour_by else None
    numbers = {name: at for at, name in enumerate(sorted(set((colours or {}).values()), key=_by_value))}

    drawn = []
    for (key, subtitle), members in list(facets.items())[: request.max_panels]:
        repeats = defaultdict(list)
        for series in members:
            run = runs[series.run_id]
            repeats[sets.get(run.id, (run.id, run.label))].append(
                _line(series, run, axis, unit, request.smooth)
            )
        lines = []
        for (run_id, label), each in repeats.items():
            label = f"{label} (mean of {len(each)})" if len(each) > 1 else each[0].label
            if colours is not None:
                label = colours.get(run_id, f"no {request.colour_by}")
            number = numbers.setdefault(label, len(numbers))
            lines.append(_visible(replace(_mean(each), label=label, number=number), request, len(repeats)))
        if lines := [line for line in lines if len(line.x)]:
            # Small multiples share their axes, as far as their runs are comparable.
            run = runs[members[0].run_id]
            drawn.append((key, subtitle, lines, members, (key, run.group, run.unit)))
    if not drawn:
        raise LosslakeError("No point lies within the range of the x axis.")
    panels = []
    for key, subtitle, lines, members, scale in drawn:
        peers = [line for _, _, others, _, other_scale in drawn if other_scale == scale for line in others]
        ranges = (
            x_range(peers, request.x_limits, request.log_x),
            y_range(peers, request.y_limits, request.log_y),
        )
        panels.append(Panel(key.title, subtitle, lines, *ranges, _sql(key, axis, members)))
    caption = _caption(panels, axis, request.smooth)
    return Figure(panels, x_label, request.log_x, request.log_y, request.title, caption, notes)


def _keys(connection: duckdb.DuckDBPyConnection, names: Sequence[str]) -> list[Key]:
    """The metrics that the names stand for; with none, the train loss or failing that the commonest."""
    known = {key: coverage.raw_names for key, coverage in series_by_key(connection).items()}
    if not names:
        return list(known)[:1]
    known |= {key: [] for key in RATES}

    def spellings(key: Key) -> list[str]:
        tails = [key.metric, f"{key.dataset}/{key.metric}"] if key.dataset else [key.metric]
        return [*tails, *(f"{key.split}/{tail}" for tail in tails)]

    keys = []
    for name in names:
        matches = (
            [key for key in known if name in spellings(key)]
            or [key for key in known if name in known[key]]
            or [key for key in known if any(fnmatchcase(each, name) for each in spellings(key))]
        )
        if not matches:
            every = list(dict.fromkeys(f"{key.split}/{key.metric}" for key in known))
            close = get_close_matches(name, every, 5, 0.5)
            hint = f"Did you mean {' or '.join(close)}?" if close else f"They have {', '.join(every[:12])}."
            raise LosslakeError(f"None of these runs has a metric {name!r}. {hint}")
        keys += matches
    return list(dict.fromkeys(keys))


def _has(series: Series, axis: str) -> bool:
    return bool(np.isfinite(series.axes[axis]).any())


def _left_out(runs: dict[str, Run], found: list[Series], placed: list[Series], axis: str) -> list[str]:
    with_metric = {series.run_id for series in found}
    drawn = {(series.run_id, series.key) for series in placed}
    unplaced = {series.run_id for series in found if (series.run_id, series.key) not in drawn}
    notes = []
    if absent := [run for run in runs.values() if run.id not in with_metric]:
        notes.append(f"Left out {counted(len(absent), 'run')} for lack of the metric: {some_names(absent)}.")
    if absent := [run for run in runs.values() if run.id in unplaced]:
        hint = "; token_note in run_summary says what would give them one" if axis == "tokens" else ""
        notes.append(
            f"Left out {counted(len(absent), 'run')} for lack of {_LACKS[axis]}: {some_names(absent)}. "
            f"-x step shows every run{hint}."
        )
    return notes


def _facets(
    connection: duckdb.DuckDBPyConnection,
    runs: dict[str, Run],
    placed: list[Series],
    keys: list[Key],
    facet: str,
) -> dict[tuple[Key, str], list[Series]]:
    """Each panel's series by its metric and subtitle. Losses of different units never share a panel."""
    values = {} if facet in ("group", "run", "none") else values_of(connection, facet)
    facets = defaultdict(list)
    sizes: dict[str, set[str]] = defaultdict(set)
    for series in placed:
        run = runs[series.run_id]
        parts = {"group": [run.group], "run": [run.label], "none": []}.get(
            facet, [run.group, values.get(run.id, f"no {facet}")]
        )
        subtitle = " · ".join(filter(None, [*parts, run.unit if series.key.is_loss else None]))
        facets[series.key, subtitle].append(series)
        sizes[run.group].add(run.id)

    def rank(panel: tuple[Key, str]) -> tuple[object, ...]:
        group = runs[facets[panel][0].run_id].group
        return (
            -len(sizes[group]),
            group,
            _by_value(panel[1].split(" · ")[:2][-1] if values else ""),
            keys.index(panel[0]),
        )

    by_rank = sorted(facets, key=rank) if facet != "run" else facets
    return {panel: facets[panel] for panel in by_rank}


def _by_value(label: str) -> tuple[float, list[str | int]]:
    try:
        return float(label.partition("=")[2]), []
    except ValueError:
        return np.inf, natural(label)


def _line(series: Series, run: Run, axis: str, unit: int, weight: float) -> Line:
    known = np.flatnonzero(np.isfinite(series.axes[axis]))
    known = known[np.argsort(series.axes[axis][known], kind="stable")]
    raw = series.values[known]
    y = smoothed(series.values, weight)[known] if weight else raw
    return Line(
        run.label, 0, series.axes[axis][known] / unit, y, run.is_rough_on(axis), raw if weight else None
    )


def _mean(lines: list[Line]) -> Line:
    """The mean and range of the lines that have a value, at each x of the longest."""
    longest = max(lines, key=lambda line: line.x[-1])
    if len(lines) == 1:
        return longest
    with np.errstate(all="ignore"):
        values = np.array([np.interp(longest.x, line.x, line.y, left=np.nan, right=np.nan) for line in lines])
        values[~np.isfinite(values)] = np.nan
        mean = np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)
    band = Band(np.fmin.reduce(values), np.fmax.reduce(values))
    return replace(longest, y=mean, raw=None, band=band, is_dashed=any(line.is_dashed for line in lines))


def _visible(line: Line, request: Request, line_count: int) -> Line:
    """The part within the x limits, thinned."""
    start, end = request.x_limits
    is_inside = (line.x >= (-np.inf if start is None else start)) & (
        line.x <= (np.inf if end is None else end)
    )
    inside = np.flatnonzero(is_inside & ((line.x > 0) | (not request.log_x)))
    limit = min(_POINTS_PER_LINE, max(40, _POINTS_PER_PANEL // line_count))
    shapes: list[Floats] = [line.y, *(line.band or ()), *([] if line.raw is None else [line.raw])]
    kept = inside[
        np.unique(np.concatenate([thinned(line.x[inside], shape[inside], limit) for shape in shapes]))
    ]
    return replace(
        line,
        x=line.x[kept],
        y=line.y[kept],
        raw=None if line.raw is None else line.raw[kept],
        band=line.band and Band(line.band.low[kept], line.band.high[kept]),
    )


def _sql(key: Key, axis: str, members: list[Series]) -> str:
    ids = ", ".join(literal(series.run_id) for series in members)
    column = AXIS_COLUMNS[axis]
    return (
        f"select run_id, {column}, value\n{key.source}\n    and {column} is not null\n"
        f"    and run_id in ({ids})\norder by run_id, step;"
    )


def _caption(panels: list[Panel], axis: str, weight: float) -> str:
    lines = [line for panel in panels for line in panel.lines]
    marks = {mark.kind for panel in panels for mark in panel.marks}
    parts = {
        f"Smoothed by {weight:g}.": weight,
        "Bands span the seeds.": any(line.band for line in lines),
        f"Dashed: {_DOUBTS.get(axis)}.": any(line.is_dashed for line in lines),
        "× NaN, infinity, or a suspect loss of exactly 0.": "non_finite" in marks,
        "▲▼ off the scale.": marks & {"above", "below"},
    }
    return " ".join(text for text, applies in parts.items() if applies)
