"""The page "What wins?": configurations and trials, ranked by the search's objective."""

from collections.abc import Iterator, Mapping

from idiomsearch.experiment.records import UNDER_WAY, Trial
from idiomsearch.report.blocks import Note
from idiomsearch.report.plots import GREY, PALETTE, Block, Marks, Plot, linear_axis, y_axis
from idiomsearch.report.results import Results
from idiomsearch.report.views import landscape
from idiomsearch.tables.leaderboard import leaderboard, score_columns
from idiomsearch.tables.table import Column, Seconds, Table, Tag, trial_link

_COLOURED_CURVES = 6
_CURVES = 100


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    if not results.trials:
        yield Note("No trial has started yet, so there is nothing to rank.")
        return
    if results.lack:
        yield Note(f"No configuration can be called the best, as {results.lack}.", "warning")
    yield leaderboard(results.manifest.space, results.trials)
    if any(trial.outcome.curve for trial in results.trials):
        yield _curves(results)
        yield landscape.importance(results)
        if any(standing.cost.gflops for standing in results.standings):
            yield landscape.score_against_cost(results)
        yield landscape.parallel_coordinates(results)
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
    x = linear_axis("Epoch", [0, *(x for group in marks for x, _ in group.points)])
    y = y_axis(results.heading(results.objective), marks)
    return Plot("learning_curves", "Learning curves", x, y, marks, note, results.selected)
