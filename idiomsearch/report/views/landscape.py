"""How the score depends on the parameters, and on what a prediction costs."""

from dataclasses import replace
from typing import Any

from idiomsearch.report.plots import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Axis,
    Marks,
    Plot,
    category_axis,
    clipped,
    linear_axis,
    log_axis,
    y_axis,
)
from idiomsearch.report.results import Results
from idiomsearch.report.study import MIN_CONFIGURATIONS, importances
from idiomsearch.tables.leaderboard import configuration_link
from idiomsearch.tables.parameters import Parameters, heading
from idiomsearch.tables.table import capitalised

_LINES = 300
_AXES = 10
_UNUSED = -0.03
"""A line passes under the axis of a parameter that its head ignores."""


def importance(results: Results) -> Plot:
    shares = dict(list(importances(results).items())[:_AXES])
    points = [(share, float(row)) for row, share in enumerate(shares.values())]
    x = linear_axis("Share of importance", [0, 1.12 * max(shares.values(), default=0.8)])
    return Plot(
        "importance",
        "Parameter importance",
        replace(x, ticks=[(share, f"{share:.0%}") for share, _ in x.ticks if share <= 1]),
        category_axis([heading(name) for name in shares]),
        [Marks("bars", points), Marks("text", points, INK, tips=[f"{x:.0%}" for x, _ in points])],
        f"How much of the variation in {results.objective} each parameter explains, by "
        "fANOVA. With few configurations, take it as a rough guide.",
        results.selected,
        empty=f"This needs {MIN_CONFIGURATIONS} configurations with scores that differ.",
    )


def parallel_coordinates(results: Results) -> Plot:
    scored = [(s, value) for s in results.standings if (value := s.score) is not None]
    ranked = sum(standing.is_ranked for standing, _ in scored)
    parameters, best = results.parameters, min(ranked, max(1, len(scored) // 4), 25)
    names = parameters.varied[:_AXES]
    ranges = {name for name in names if parameters.is_range(name)}
    axes = [_axis(parameters, name) for name in names]
    axes.append(linear_axis(capitalised(results.objective), (value for _, value in scored)))
    drawn = scored[:best] + scored[best :: len(scored) // _LINES + 1]
    marks = []
    for rank, (standing, value) in reversed(list(enumerate(drawn))):
        chosen = {n: standing.configuration.values.get(n, parameters.seen[n][0]) for n in names}
        values: list[Any] = [
            v if n in ranges else parameters.seen[n].index(v) for n, v in chosen.items()
        ]
        places = [axis.place(v) for axis, v in zip(axes, [*values, value], strict=True)]
        colour, legend = (BLUE, f"top {best}") if rank < best else (GREY, "others" * bool(best))
        if rank == 0 and best:
            colour, legend = ORANGE, "best"
        tip = f"{standing.config_id}: {value:.3f}"
        route = configuration_link(standing).route
        size, opacity = (1.2, 0.9) if rank < best else (0.7, 0.55)
        used = [*(standing.configuration.uses(name) for name in names), True]
        points = [(float(n), place if used[n] else _UNUSED) for n, place in enumerate(places)]
        marks.append(Marks("line", points, colour, legend, [tip], [route], size, opacity))
    for column, axis in enumerate(axes if names and scored else ()):
        marks.append(Marks("line", [(column, 0), (column, 1)], INK, size=0.5))
        points = [(float(column), axis.place(value)) for value, _ in axis.ticks]
        marks.append(Marks("text", points, INK, tips=[text for _, text in axis.ticks]))
    note = (
        "Each line is a configuration. It passes through its parameters' values, and ends at its "
        "score on the leaderboard."
    )
    if not all(s.configuration.uses(name) for s, _ in drawn for name in names):
        note += " A line passes outside the axis of a parameter that it doesn't use."
    if len(drawn) < len(scored):
        note += f" Of {len(scored):,}, {len(drawn)} are drawn."
    if len(names) < len(parameters.varied):
        note += f" Left out: {', '.join(parameters.varied[_AXES:])}."
    ticks = [(float(column), axis.label) for column, axis in enumerate(axes)]
    return Plot(
        "parallel_coordinates",
        "Parallel coordinates",
        Axis("", -0.035 * len(axes), len(names) + 0.025 * len(axes), ticks, grid=False),
        Axis("", -0.04, 1.03, grid=False),
        marks if names else [],
        note,
        results.selected,
        wide=True,
        height=330,
        empty="This needs configurations that differ and have a score.",
    )


def score_against_cost(results: Results) -> Plot:
    """A dot for each configuration, and a line through those that no cheaper one beats."""
    shown = [(s.cost.gflops, s.scored.dev_f1, s) for s in results.standings if s.is_ranked]
    dots = [(cost, f1, standing) for cost, f1, standing in shown if cost and f1 is not None]
    front = staircase([(cost, f1) for cost, f1, _ in dots])
    costs = [cost for cost, _, _ in dots]
    marks = [
        Marks("line", front if len(front) > 1 else [], INK, "highest F1 for the cost", size=0.7),
        Marks(
            "dots",
            [(cost, f1) for cost, f1, _ in dots],
            tips=[f"{s.config_id}: F1 {f1:.3f}, {cost:.3g} GFLOPs" for cost, f1, s in dots],
            routes=[configuration_link(standing).route for _, _, standing in dots],
            size=1.2,
            opacity=0.85,
        ),
    ]
    label = "GFLOPs to predict one example"
    spread_out = costs and max(costs) > 20 * min(costs)
    return Plot(
        "cost",
        "Score against prediction cost",
        log_axis(label, costs) if spread_out else linear_axis(label, [0, *costs]),
        y_axis(results.heading("macro F1"), marks),
        marks,
        "Each dot is a configuration: higher is better, and further left is cheaper. "
        "A GFLOP is a billion arithmetic operations.",
        results.selected,
        wide=True,
        empty="This needs a configuration that trained to the end.",
    )


def staircase(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """A line at the height of the highest point so far, from left to right."""
    line: list[tuple[float, float]] = []
    for x, y in sorted(points, key=lambda point: (point[0], -point[1])):
        if not line or y > line[-1][1]:
            line += [*([(x, line[-1][1])] if line else []), (x, y)]
    return line


def _axis(parameters: Parameters, name: str) -> Axis:
    seen: list[Any] = parameters.seen[name]
    if parameters.is_range(name):
        return (log_axis if parameters.is_log(name) else linear_axis)(heading(name), seen)
    ticks = [(float(n), clipped(parameters.text(name, v), 22)) for n, v in enumerate(seen)]
    return Axis(heading(name), -0.3, len(seen) - 0.7, ticks)
