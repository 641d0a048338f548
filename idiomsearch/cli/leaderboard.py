"""The leaderboard as a table for the terminal."""

import statistics
from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from idiomsearch.config.data import DataSettings
from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.records import Outcome
from idiomsearch.experiment.standings import Standing, describe, short_size

LEGEND = "Size is the number of weights. GFLOPs is the cost of predicting one example."


def leaderboard(
    shown: Sequence[Standing],
    space: SearchSpace,
    searched: Sequence[str],
    *,
    details: bool = False,
    whole_rows: int | None = None,
) -> Table:
    """Columns that no row fills are left out. Rows after `whole_rows` are cut to one line."""
    rows = [_cells(standing, space, details) for standing in shown]
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    filled = [name for name in names if any(row.get(name) for row in rows)]
    if not details and all((s.complete, s.collapsed) in ((0, 0), (1, 0)) for s in shown):
        filled = [name for name in filled if name not in ("Complete", "Collapsed")]
    table = Table(box=None, pad_edge=False, expand=not details)
    for name in filled:
        table.add_column(Text(name), no_wrap=True)
    table.add_column("Configuration" if searched else "", ratio=1, overflow="fold")
    for place, (standing, row) in enumerate(zip(shown, rows, strict=True)):
        words = Text(describe(standing.configuration, searched))
        if whole_rows is not None and place >= whole_rows:
            words.no_wrap, words.overflow = True, "ellipsis"
        table.add_row(*(Text(row.get(name, "")) for name in filled), words)
    return table


def scored_on(data: DataSettings) -> str:
    """The rows that the leaderboard's scores are of, as a sentence names them."""
    return "the folds" if data.folds else data.chosen_on


def too_high(data: DataSettings) -> str:
    return f"These scores are too high: the search chose what did best on {scored_on(data)}."


def in_order(ranked: Sequence[Standing]) -> list[Standing]:
    """Pruned configurations are unranked. This sorts them by their scores, in the same places."""
    pruned = sorted(
        filter(_when_pruned, ranked),
        key=lambda s: statistics.fmean(outcome.score for outcome in _when_pruned(s)),
    )
    return [pruned.pop() if _when_pruned(standing) else standing for standing in ranked]


def _when_pruned(standing: Standing) -> list[Outcome]:
    """What a pruned configuration's trials had reached. Empty for any other."""
    trials = standing.trials if standing.status == "pruned" else ()
    return [t.outcome for t in trials if t.status != "collapsed" and t.outcome.dev_f1]


def _cells(standing: Standing, space: SearchSpace, details: bool) -> dict[str, str]:
    ids = [trial.trial_id for trial in standing.trials]
    cells = {"Trials": " ".join(ids) if len(ids) < 2 + details else f"{ids[0]} +{len(ids) - 1}"}
    f1, objective = standing.dev_f1, standing.objective
    if pruned := _when_pruned(standing):
        f1 = statistics.fmean(outcome.dev_f1 or 0 for outcome in pruned)
        objective = statistics.fmean(outcome.score for outcome in pruned)
    rows = space.data.chosen_on.capitalize()
    if space.search.objective != "f1":
        cells[f"{rows} {space.search.objective}"] = _decimals(objective)
    score = _decimals(f1) + ("" if standing.spread is None else f" ±{standing.spread:.3f}")
    if standing.status != "complete":
        score = f"{score} {standing.status}".strip()
    elif standing.pruned:
        score += f" without {standing.pruned} pruned"
    cells |= {f"{rows} F1": score, "Fresh seeds": _decimals(standing.fresh_f1)}
    if details:  # the space keeps a corpus called "Size" from taking that column
        parts = [*standing.f1_by_language.items(), *standing.f1_by_corpus.items()]
        cells |= {f"{name} ": _decimals(f1) for name, f1 in parts}
    return cells | {
        "Complete": str(standing.complete),
        "Collapsed": str(standing.collapsed) if details or standing.collapsed else "",
        "Size": short_size(standing.size) if standing.size else "",
        "GFLOPs": "" if standing.gflops is None else f"{float(f'{standing.gflops:.3g}'):g}",
    }


def _decimals(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
