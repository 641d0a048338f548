"""The page "What wins?": configurations and trials, ranked by dev F1."""

from collections.abc import Iterator, Mapping

from idiomsearch.experiment.records import UNDER_WAY, Trial
from idiomsearch.experiment.standings import Standing
from idiomsearch.report.blocks import Cell, Link, Note, Seconds, Table, Tag, number, trial_link
from idiomsearch.report.plots import GREY, PALETTE, Block, Marks, Plot, f1_axis, linear_axis
from idiomsearch.report.results import Results
from idiomsearch.report.views import landscape

_COLOURED_CURVES = 6
_CURVES = 100


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    if not results.trials:
        yield Note("No trial has started yet, so there is nothing to rank.")
        return
    if results.warning:
        yield Note(results.warning, "warning")
    yield _configurations(results)
    if any(trial.outcome.curve for trial in results.trials):
        yield _curves(results)
        yield landscape.importance(results)
        yield landscape.parallel_coordinates(results)
    yield _trials(results)


def configuration_link(standing: Standing) -> Link:
    """A link to the configuration's best trial, whose page lists the others."""
    best = max(standing.trials, key=lambda t: (t.status == "complete", t.outcome.dev_f1 or 0))
    return Link(standing.config_id, trial_link(best.trial_id).route)


def _configurations(results: Results) -> Table:
    fresh = any(standing.fresh_f1 is not None for standing in results.standings)
    mixed = any(standing.pruned and standing.complete for standing in results.standings)
    rows: list[list[Cell]] = [
        [
            configuration_link(standing),
            Tag(standing.status),
            number(standing.dev_f1, spread=standing.spread),
            *([number(standing.fresh_f1)] if fresh else []),
            *(number(standing.f1_by_language.get(name)) for name in results.languages),
            *(number(standing.f1_by_corpus.get(name)) for name in results.corpora),
            standing.complete,
            standing.collapsed,
            *([standing.pruned] if mixed else []),
            *results.parameters.cells(standing.configuration),
        ]
        for standing in results.standings
    ]
    columns = ["Configuration", "Status", "Dev F1", *(["Fresh seeds"] if fresh else [])]
    columns += [*results.languages, *results.corpora, "Complete", "Collapsed", *["Pruned"] * mixed]
    columns += results.parameters.headers
    over = "seeds and folds" if results.manifest.space.data.folds else "seeds"
    note = f"Mean macro F1 ± standard deviation over the complete {over}."
    if mixed:
        note += " Where some seeds were pruned, the mean of the others flatters."
    if fresh:
        note += " Fresh seeds did not choose the configuration, but dev chose their checkpoints."
    return Table("configurations", "Configurations", columns, rows, note, ["selected"])


def _trials(results: Results) -> Table:
    ranked = {trial.trial_id for trial in results.ranked}
    folds = any(trial.fold is not None for trial in results.trials)
    rows: list[list[Cell]] = [
        [
            trial_link(trial.trial_id),
            Tag(trial.status),
            number(trial.outcome.dev_f1),
            *(number(trial.outcome.f1_by_language.get(name)) for name in results.languages),
            *(number(trial.outcome.f1_by_corpus.get(name)) for name in results.corpora),
            str(trial.seed),
            *([trial.fold] if folds else []),
            Seconds(trial.outcome.seconds),
            *results.parameters.cells(trial.configuration),
            trial.config_id,
        ]
        for trial in [*results.ranked, *(t for t in results.trials if t.trial_id not in ranked)]
    ]
    columns = [
        "Trial",
        "Status",
        "Dev F1",
        *results.languages,
        *results.corpora,
        "Seed",
        *(["Fold"] * folds),
    ]
    columns += ["Time", *results.parameters.headers, "Configuration"]
    return Table(
        "trials", "Trials", columns, rows, "Macro F1 at the kept checkpoint.", ["selected"]
    )


def _curves(results: Results) -> Plot:
    def line(trial: Trial, colour: str, legend: str, size: float) -> Marks:
        points = trial.outcome.f1_curve
        tip, route = f"{trial.trial_id}, {trial.status}", trial_link(trial.trial_id).route
        return Marks("line", points, colour, legend, [tip], [route], size, 1 if size >= 1 else 0.6)

    drawn = [trial for trial in results.ranked if trial.outcome.curve]
    running = [t for t in results.trials if t.status in UNDER_WAY and t.outcome.curve]
    best, rest = drawn[:_COLOURED_CURVES], drawn[_COLOURED_CURVES:]
    sampled = rest[:: len(rest) // _CURVES + 1]
    marks = [line(trial, GREY, "others", 0.6) for trial in sampled]
    marks += [line(trial, PALETTE[-1], trial.status, 1.3) for trial in running]
    marks += [line(t, colour, t.trial_id, 1) for t, colour in zip(best, PALETTE, strict=False)]
    note = "The best trials are in colour."
    if len(sampled) < len(rest):
        note += f" Of the {len(rest):,} others, {len(sampled)} are drawn, evenly spread by rank."
    x = linear_axis("Epoch", [0, *(x for group in marks for x, _ in group.points)])
    return Plot("learning_curves", "Learning curves", x, f1_axis(marks), marks, note, ["selected"])
