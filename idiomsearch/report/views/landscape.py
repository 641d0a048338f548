"""How the score depends on the parameters."""

from typing import Any

from idiomsearch.report.blocks import trial_link
from idiomsearch.report.parameters import Parameters, heading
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
)
from idiomsearch.report.results import Results
from idiomsearch.report.study import MIN_CONFIGURATIONS, importances, reached

_LINES = 300
_AXES = 10
_UNUSED = -0.03
"""A line passes under the axis of a parameter that its head ignores."""


def importance(results: Results) -> Plot:
    shares = dict(list(importances(results).items())[:_AXES])
    points = [(share, float(row)) for row, share in enumerate(shares.values())]
    return Plot(
        "importance",
        "Parameter importance",
        linear_axis("Share of importance", [0, 1.12 * max(shares.values(), default=0.8)]),
        category_axis([heading(name) for name in shares]),
        [Marks("bars", points), Marks("text", points, INK, tips=[f"{x:.0%}" for x, _ in points])],
        "By fANOVA on dev F1. It is rough with few configurations.",
        ["selected"],
        empty=f"This needs {MIN_CONFIGURATIONS} configurations with scores that differ.",
    )


def parallel_coordinates(results: Results) -> Plot:
    scored = [(s, value) for s in results.standings if (value := reached(s)) is not None]
    scored.sort(key=lambda pair: -pair[1])
    parameters, best = results.parameters, max(1, min(len(scored) // 4, 25))
    names = parameters.varied[:_AXES]
    ranges = {name for name in names if parameters.is_range(name)}
    axes = [_axis(parameters, name) for name in names]
    axes.append(linear_axis("Macro F1", (value for _, value in scored)))
    drawn = scored[:best] + scored[best :: len(scored) // _LINES + 1]
    marks = []
    for rank, (standing, value) in reversed(list(enumerate(drawn))):
        chosen = {name: standing.configuration.value(name) for name in names}
        values = [v if n in ranges else parameters.seen[n].index(v) for n, v in chosen.items()]
        places = [axis.place(v) for axis, v in zip(axes, [*values, value], strict=True)]
        colour, legend = (BLUE, f"top {best}") if rank < best else (GREY, "others")
        if rank == 0:
            colour, legend = ORANGE, "best"
        tip = f"{standing.config_id}: {value:.3f}"
        route = trial_link(standing.trials[0].trial_id).route
        size, opacity = (1.2, 0.9) if rank < best else (0.7, 0.55)
        used = [*(standing.configuration.uses(name) for name in names), True]
        points = [(float(n), place if used[n] else _UNUSED) for n, place in enumerate(places)]
        marks.append(Marks("line", points, colour, legend, [tip], [route], size, opacity))
    for column, axis in enumerate(axes if names and scored else ()):
        marks.append(Marks("line", [(column, 0), (column, 1)], INK, size=0.5))
        points = [(float(column), axis.place(value)) for value, _ in axis.ticks]
        marks.append(Marks("text", points, INK, tips=[text for _, text in axis.ticks]))
    note = "A line for each configuration, at its mean over complete, pruned and collapsed trials."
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
        ["selected"],
        wide=True,
        height=330,
        empty="This needs configurations that differ and have a score.",
    )


def _axis(parameters: Parameters, name: str) -> Axis:
    seen: list[Any] = parameters.seen[name]
    if parameters.is_range(name):
        return (log_axis if parameters.is_log(name) else linear_axis)(heading(name), seen)
    ticks = [(float(n), clipped(parameters.text(name, v), 22)) for n, v in enumerate(seen)]
    return Axis(heading(name), -0.3, len(seen) - 0.7, ticks)
