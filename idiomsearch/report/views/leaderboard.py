"""The page "What wins?": configurations and trials, ranked by the search's objective."""

import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence

from idiomsearch.experiment.records import UNDER_WAY, Outcome, Trial
from idiomsearch.experiment.standings import Standing
from idiomsearch.report.blocks import (
    Cell,
    Note,
    Seconds,
    Table,
    Tag,
    configuration_link,
    number,
    size,
    trial_link,
)
from idiomsearch.report.plots import GREY, PALETTE, Block, Marks, Plot, linear_axis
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
    if not results.count("complete"):
        yield Note("No trial is complete, so no configuration can be called the best.", "warning")
    yield _configurations(results)
    if any(trial.outcome.curve for trial in results.trials):
        yield _curves(results)
        yield landscape.importance(results)
        if any(standing.gflops for standing in results.standings):
            yield landscape.score_against_cost(results)
        yield landscape.parallel_coordinates(results)
    yield _trials(results)


def _configurations(results: Results) -> Table:
    standings = sorted(results.standings, key=_after_the_complete)
    fresh = any(standing.fresh_f1 is not None for standing in standings)
    mixed = any(standing.pruned and standing.complete for standing in standings)
    costed = any(standing.size for standing in standings)
    rows: list[list[Cell]] = []
    for standing in standings:
        objective, f1, *parts = _scores(results, _when_pruned(standing) or [standing])
        rows.append(
            [
                configuration_link(standing),
                Tag(standing.status),
                *[number(objective)] * (not results.by_f1),
                number(f1, spread=standing.spread),
                *[number(standing.fresh_f1)] * fresh,
                *map(number, parts),
                standing.complete,
                standing.collapsed,
                *[standing.pruned] * mixed,
                *[size(standing.size)] * costed,
                *[number(standing.gflops, ".3g")] * costed,
                *results.parameters.cells(standing.configuration),
            ]
        )
    columns = ["Configuration", "Status", *_score_columns(results), *["Fresh seeds"] * fresh]
    columns += [*results.languages, *results.corpora, "Complete", "Collapsed", *["Pruned"] * mixed]
    columns += [*["Size", "GFLOPs"] * costed, *results.parameters.headers]
    over = "seeds and folds" if results.manifest.space.data.folds else "seeds"
    note = f"Best first, by {results.objective}. A score is the mean over the complete {over}"
    note += ", ± their standard deviation." if any(s.spread for s in standings) else "."
    if any(standing.status == "pruned" for standing in standings):
        note += " A pruned configuration was stopped early. It shows the score that it had then."
    if mixed:
        note += " Where some seeds were pruned, the mean of the others is too high."
    if fresh:
        note += " Fresh seeds did not choose the configuration, but dev chose their checkpoints."
    if costed:
        note += " Size is the number of weights."
        note += " GFLOPs is the cost of predicting one example, in billions of operations."
    return Table("configurations", "Configurations", columns, rows, note, ["selected"])


def _after_the_complete(standing: Standing) -> tuple[int, float]:
    """Complete configurations keep their order. Pruned ones follow, by the score that they had."""
    if landscape.is_ranked(standing):
        return 0, 0
    scores = [outcome.score for outcome in _when_pruned(standing)]
    return (1, -statistics.fmean(scores)) if scores else (2, 0)


def _when_pruned(standing: Standing) -> list[Outcome]:
    """How far a pruned configuration's trials had come. Empty for any other."""
    outcomes = [trial.outcome for trial in standing.trials if trial.status != "collapsed"]
    return outcomes if standing.status == "pruned" else []


def _score_columns(results: Results) -> list[str]:
    return [*[f"Dev {results.objective}"] * (not results.by_f1), "Dev F1"]


def _scores(results: Results, scored: Sequence[Outcome | Standing]) -> list[float | None]:
    """The means of the objective, of F1, and of F1 for each language and corpus."""
    return [
        _mean(each.objective for each in scored),
        _mean(each.dev_f1 for each in scored),
        *(_mean(each.f1_by_language.get(name) for each in scored) for name in results.languages),
        *(_mean(each.f1_by_corpus.get(name) for each in scored) for name in results.corpora),
    ]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def _trials(results: Results) -> Table:
    ranked = {trial.trial_id for trial in results.ranked}
    folds = any(trial.fold is not None for trial in results.trials)
    rows: list[list[Cell]] = [
        [
            trial_link(trial.trial_id),
            Tag(trial.status),
            *map(number, _scores(results, [trial.outcome])[results.by_f1 :]),
            str(trial.seed),
            *[trial.fold] * folds,
            Seconds(trial.outcome.seconds),
            *results.parameters.cells(trial.configuration),
            trial.config_id,
        ]
        for trial in [*results.ranked, *(t for t in results.trials if t.trial_id not in ranked)]
    ]
    columns = ["Trial", "Status", *_score_columns(results), *results.languages, *results.corpora]
    columns += ["Seed", *["Fold"] * folds, "Time", *results.parameters.headers, "Configuration"]
    note = "A trial is one configuration trained on one seed. Its scores are those of its best "
    note += "checkpoint."
    return Table("trials", "Trials", columns, rows, note, ["selected"])


def _curves(results: Results) -> Plot:
    def line(trial: Trial, colour: str, legend: str, width: float) -> Marks:
        points = [(e.epoch, e.score) for e in trial.outcome.curve if e.dev_f1 is not None]
        tip, route = f"{trial.trial_id}, {trial.status}", trial_link(trial.trial_id).route
        return Marks(
            "line", points, colour, legend, [tip], [route], width, 1 if width >= 1 else 0.6
        )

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
    y = landscape.score_axis(results, marks)
    return Plot("learning_curves", "Learning curves", x, y, marks, note, ["selected"])
