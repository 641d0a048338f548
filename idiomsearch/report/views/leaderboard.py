"""The page "What wins?": configurations and trials by rank, and what their scores depend on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from idiomsearch.experiment.records import UNDER_WAY, Trial
from idiomsearch.report import plots
from idiomsearch.report.blocks import Note
from idiomsearch.report.plots import BLUE, GREY, INK, ORANGE, PALETTE, Axis, Block, Marks, Plot
from idiomsearch.report.results import Results
from idiomsearch.report.study import MIN_CONFIGURATIONS, importances
from idiomsearch.tables.leaderboard import configuration_link, leaderboard, score_columns
from idiomsearch.tables.parameters import Parameters, heading
from idiomsearch.tables.table import Column, Seconds, Table, Tag, capitalised, trial_link

_COLOURED_CURVES = 6
_CURVES = 100
_LINES = 300
_AXES = 10
_UNUSED = -0.03
"""A line passes under the axis of a parameter that its head ignores."""


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    if not results.trials:
        yield Note("No trial has started yet, so there is nothing to rank.")
        return
    if results.lack:
        yield Note(f"No configuration can be called the best, as {results.lack}.", "warning")
    yield leaderboard(results.manifest.space, results.trials)
    if any(trial.outcome.curve for trial in results.trials):
        yield _curves(results)
        yield _importance(results)
        if any(standing.cost.gflops for standing in results.standings):
            yield _score_against_cost(results)
        yield _parallel_coordinates(results)
    yield _trials(results)


def _trials(results: Results) -> Table:
    ranked = {trial.trial_id for trial in results.ranked}
    trials = [*results.ranked, *(t for t in results.trials if t.trial_id not in ranked)]
    columns = [
        Column("Trial", [trial_link(trial.trial_id) for trial in trials]),
        Column("Status", [Tag(trial.status) for trial in trials]),
        *score_columns(results.manifest.space, [trial.outcome for trial in trials]),
        Column("Seed", [str(trial.seed) for trial in trials]),
        Column("Fold", [None if t.fold is None else str(t.fold) for t in trials], optional=True),
        Column("Purpose", [t.purpose if t.is_added else None for t in trials], optional=True),
        Column("Time", [Seconds(trial.outcome.seconds) for trial in trials]),
        *results.parameters.columns([trial.configuration for trial in trials]),
        Column("Configuration", [trial.config_id for trial in trials]),
    ]
    note = "A trial is one configuration trained on one seed. Its scores are those of its best "
    note += "checkpoint, on its own fold." if results.manifest.space.data.folds else "checkpoint."
    return Table.of("trials", "Trials", columns, note, results.selected)


def _curves(results: Results) -> Plot:
    def line(trial: Trial, colour: str, legend: str, width: float) -> Marks:
        points = [(e.epoch, e.score) for e in trial.outcome.curve if e.dev_f1 is not None]
        tip, route = f"{trial.trial_id}, {trial.status}", trial_link(trial.trial_id).route
        return Marks("line", points, colour, legend, [tip], [route], width, min(width, 1))

    drawn = [trial for trial in results.ranked if trial.outcome.curve]
    running = [t for t in results.trials if t.status in UNDER_WAY and t.outcome.curve]
    best = [trial for trial in drawn[:_COLOURED_CURVES] if trial.status == "complete"]
    rest = drawn[len(best) :]
    sampled = rest[:: len(rest) // _CURVES + 1]
    marks = [line(trial, GREY, "others" * bool(best or running), 0.6) for trial in sampled]
    marks += [line(trial, PALETTE[-1], trial.status, 1.3) for trial in running]
    marks += [line(t, colour, t.trial_id, 1) for t, colour in zip(best, PALETTE, strict=False)]
    note = "Each line is a trial." + " The best ones are in colour." * bool(best)
    if len(sampled) < len(rest):
        note += f" Of the {len(rest):,} grey ones, {len(sampled)} are drawn, evenly spread by rank."
    x = plots.linear_axis("Epoch", [0, *(x for group in marks for x, _ in group.points)])
    y = plots.y_axis(results.heading(results.objective), marks)
    return Plot("learning_curves", "Learning curves", x, y, marks, note, results.selected)


def _importance(results: Results) -> Plot:
    shares = dict(list(importances(results).items())[:_AXES])
    points = [(share, float(row)) for row, share in enumerate(shares.values())]
    x = plots.linear_axis("Share of importance", [0, 1.12 * max(shares.values(), default=0.8)])
    return Plot(
        "importance",
        "Parameter importance",
        replace(x, ticks=[(share, f"{share:.0%}") for share, _ in x.ticks if share <= 1]),
        plots.category_axis([heading(name) for name in shares]),
        [Marks("bars", points), Marks("text", points, INK, tips=[f"{x:.0%}" for x, _ in points])],
        f"How much of the variation in {results.objective} each parameter explains, by "
        "fANOVA. With few configurations, take it as a rough guide.",
        results.selected,
        empty=f"This needs {MIN_CONFIGURATIONS} configurations with scores that differ.",
    )


def _parallel_coordinates(results: Results) -> Plot:
    scored = [(s, value) for s in results.standings if (value := s.score) is not None]
    ranked = sum(standing.is_ranked for standing, _ in scored)
    parameters, best = results.parameters, min(ranked, max(1, len(scored) // 4), 25)
    names = parameters.varied[:_AXES]
    ranges = {name for name in names if parameters.is_range(name)}
    axes = [_axis(parameters, name) for name in names]
    axes.append(plots.linear_axis(capitalised(results.objective), (value for _, value in scored)))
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


def _score_against_cost(results: Results) -> Plot:
    """A dot for each configuration, and a line through those that no cheaper one beats."""
    shown = [(s.cost.gflops, s.scored.dev_f1, s) for s in results.standings if s.is_ranked]
    dots = [(cost, f1, standing) for cost, f1, standing in shown if cost and f1 is not None]
    front = plots.staircase([(cost, f1) for cost, f1, _ in dots])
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
        plots.log_axis(label, costs) if spread_out else plots.linear_axis(label, [0, *costs]),
        plots.y_axis(results.heading("macro F1"), marks),
        marks,
        "Each dot is a configuration: higher is better, and further left is cheaper. "
        "A GFLOP is a billion arithmetic operations.",
        results.selected,
        wide=True,
        empty="This needs a configuration that trained to the end.",
    )


def _axis(parameters: Parameters, name: str) -> Axis:
    seen: list[Any] = parameters.seen[name]
    if parameters.is_range(name):
        axis = plots.log_axis if parameters.is_log(name) else plots.linear_axis
        return axis(heading(name), seen)
    ticks = [(float(n), plots.clipped(parameters.text(name, v), 22)) for n, v in enumerate(seen)]
    return Axis(heading(name), -0.3, len(seen) - 0.7, ticks)
