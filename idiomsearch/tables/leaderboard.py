"""The configurations of a search, best first."""

from collections.abc import Sequence

from idiomsearch.config.space import SearchSpace
from idiomsearch.data.splits.roles import select_name
from idiomsearch.experiment.caveats import Caveat, caveat
from idiomsearch.experiment.records import Scored, Trial
from idiomsearch.experiment.standings import (
    Standing,
    describe,
    distinguishing,
    standings,
    without_ablations,
)
from idiomsearch.tables.parameters import Parameters
from idiomsearch.tables.scores import part_columns
from idiomsearch.tables.table import Column, Link, Table, Tag, capitalised, number, size, trial_link

_OBJECTIVES = {"f1": "macro F1", "language_f1": "mean F1 of the languages"}


def objective_name(objective: str) -> str:
    return _OBJECTIVES.get(objective, objective)


def selected(space: SearchSpace) -> list[Caveat]:
    """The caveats of any trial's score during the search."""
    sample = [caveat("sample")] if space.data.is_sample else []
    return [caveat("selected", select_name(space.data)), *sample]


def configuration_link(standing: Standing) -> Link:
    """A link to the configuration's best trial, whose page lists the others."""
    best = max(standing.trials, key=lambda t: (t.status == "complete", t.outcome.score))
    return Link(standing.config_id, trial_link(best.trial_id).route)


def score_columns(
    space: SearchSpace, scored: Sequence[Scored], spreads: Sequence[float | None] = ()
) -> list[Column]:
    """The objective, macro F1, and macro F1 by language and corpus."""
    on, objective = capitalised(select_name(space.data)), objective_name(space.search.objective)
    pairs = zip(scored, spreads or [None] * len(scored), strict=True)
    return [
        Column(f"{on} {objective}", [number(each.objective) for each in scored], optional=True),
        Column(f"{on} F1", [number(each.dev_f1, spread=spread) for each, spread in pairs]),
        *part_columns([each.f1_by_language for each in scored], minor=True),
        *part_columns([each.f1_by_corpus for each in scored], minor=True),
    ]


def leaderboard(space: SearchSpace, trials: Sequence[Trial], *, in_words: bool = False) -> Table:
    """With `in_words`, the parameters share one column, as a terminal is narrow."""
    ranked = standings(trials := without_ablations(trials), space)
    collapsed, runs = [s.count("collapsed") for s in ranked], [len(s.runs) for s in ranked]
    has_seeds = max(runs, default=0) > 1
    columns = [
        Column("Configuration", list(map(configuration_link, ranked)), minor=True),
        Column("Trials", list(map(_trials, ranked))),
        Column("Status", [Tag(standing.status) for standing in ranked]),
        *score_columns(space, [s.scored for s in ranked], [s.spread for s in ranked]),
        Column("Fresh seeds", [number(s.fresh_f1) for s in ranked], optional=True),
        Column("Runs", runs, minor=not has_seeds),
        Column("Collapsed", collapsed, minor=not any(collapsed)),
        Column("Pruned", [(s.runs and s.count("pruned")) or None for s in ranked], optional=True),
        Column("Size", [size(s.cost.size) for s in ranked], optional=True, minor=has_seeds),
        Column("GFLOPs", [number(s.cost.gflops, ".3g") for s in ranked], optional=True),
    ]
    if in_words:
        searched = distinguishing(space, trials)
        words = [describe(standing.configuration, searched) for standing in ranked]
        columns.append(Column("Parameters", words, optional=True))
    else:
        columns += Parameters(space, trials).columns([s.configuration for s in ranked])
    notes = {
        f"Best first, by {objective_name(space.search.objective)}.": True,
        "A score is the mean over the complete runs, one for each seed.": True,
        "± gives their standard deviation.": any(standing.spread for standing in ranked),
        "A run's folds are pooled, and it has no score until all are complete.": space.data.folds,
        "A configuration that was stopped early shows the score that it had then.": any(
            standing.score and not standing.runs for standing in ranked
        ),
        "An outdated configuration was trained before your code was edited.": any(
            standing.status == "outdated" for standing in ranked
        ),
        "Where some seeds were pruned, the mean of the others is too high.": any(
            standing.runs and standing.count("pruned") for standing in ranked
        ),
        "Fresh seeds did not choose the configuration, but these rows chose their "
        "checkpoints.": any(standing.fresh_f1 for standing in ranked),
        "Size is the number of weights. GFLOPs is the cost of predicting one example, in billions "
        "of operations.": any(standing.cost.size for standing in ranked),
    }
    note = " ".join(text for text, applies in notes.items() if applies)
    caveats = selected(space) if any(standing.score for standing in ranked) else ()
    return Table.of("configurations", "Configurations", columns, note, caveats)


def _trials(standing: Standing) -> str:
    first, *others = standing.trials
    return first.trial_id + (f" +{len(others)}" if others else "")
