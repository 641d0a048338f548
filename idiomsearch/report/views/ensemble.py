"""The page "Which ensemble?": its scores, members, combiners, baselines and rules."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from idiomsearch.data.examples import labels_of
from idiomsearch.evaluation.calibration import reliability
from idiomsearch.experiment.ensembles import EnsembleRecord
from idiomsearch.experiment.scores import Score
from idiomsearch.report import plots
from idiomsearch.report.blocks import Note, Picker, Tile
from idiomsearch.report.plots import GREY, PALETTE, Block, Marks, Plot
from idiomsearch.report.results import ENSEMBLE, Results, pick
from idiomsearch.tables.ensemble import ensemble_tables, method, named, on_selection, share
from idiomsearch.tables.table import Cell, Number, Table, interval

_IN_THE_MATRIX = 8


def routes(results: Results) -> list[dict[str, str]]:
    return [{"ensemble": name} for name in results.ensembles] or [{}]


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    if not results.ensembles:
        text = 'There is no ensemble. "idiomsearch ensemble" builds one of the complete trials.'
        if results.lack:
            text = f"There is no ensemble, as {results.lack}."
        elif results.work.state == "running":
            text = "There is no ensemble yet. The search builds one as it ends."
        yield Note(text)
        return
    record = pick("ensemble", route.get("ensemble"), results.ensembles)
    if len(results.ensembles) > 1:
        names = {name: name for name in results.ensembles}
        yield Picker("ensemble", "Ensemble", names, record.name)
    yield Tile(f"Ensemble {record.name}", method(record), share(record))
    for words, score in named(record.scores).items():
        yield score_tile(f"F1 {words}", score)
    yield Note("\n".join(filter(None, (record.reason, *record.caveats))))
    yield from ensemble_tables(record)
    if record.comparison:
        yield _comparison_plot(results, record)
    yield _reliability(results, record)
    yield _disagreement(results, record)


def score_tile(label: str, score: Score) -> Tile:
    spread = "" if score.low is None else f"95% interval {score.low:.3f} to {score.high:.3f}"
    return Tile(label, f"{score.f1:.3f}", spread, score.caveats)


def _comparison_plot(results: Results, record: EnsembleRecord) -> Plot:
    series = {
        "estimated": [interval(row.estimated) for row in record.comparison],
        "fitted": [interval(row.fitted) for row in record.comparison],
    }
    title = "Fitted and estimated scores" if any(series["estimated"]) else "Fitted scores"
    note = "Each row is a combiner: a way to choose and combine members."
    if any(score and score.low is not None for score in series["fitted"]):
        note += " A line is a 95% bootstrap interval over whole expressions."
    names, label = [row.method for row in record.comparison], results.heading("macro F1")
    return plots.interval_plot("combiners", title, label, series, names, note, on_selection(record))


def _reliability(results: Results, record: EnsembleRecord) -> Plot:
    system = results.system(ENSEMBLE + record.name)
    marks = [Marks("dashes", [(0.5, 0.5), (1, 1)], GREY)]
    for on, colour in zip(results.sets.values(), itertools.cycle(PALETTE)):
        if system.covers(on) and (record.calibration or not system.is_estimated(on)):
            given, true, rows = reliability(on.gold, system.probabilities(on))
            points = list(zip(given, true, strict=True))
            tips = [f"{on.name}: {count:,} rows" for count in rows]
            marks += [Marks("line", points, colour), Marks("dots", points, colour, on.name, tips)]
    note = (
        "Rows are binned by the probability of the label that they get, and each dot is a bin. On "
        "the diagonal, a probability means what it says. No row had a part in its own calibration."
    )
    x, y = plots.linear_axis("Confidence", [0.5, 1]), plots.y_axis("Share that is right", marks)
    return Plot("reliability", "Reliability", x, y, marks, note, record.all_caveats)


def _disagreement(results: Results, record: EnsembleRecord) -> Table:
    on, members = results.home.select, map(results.home.of_member, record.members)
    votes = {m.name: labels_of(m.probabilities(on)) for m in members if on and m.covers(on)}
    title, shown = "How much members disagree", list(votes)[:_IN_THE_MATRIX]
    if len(votes) < 2:
        empty = f"This needs two members with predictions on {results.chosen_on}."
        return Table("disagreement", title, [], [], wide=False, empty=empty)
    apart = {(a, b): float((votes[a] != votes[b]).mean()) for a in shown for b in shown}
    rows: list[list[Cell]] = [
        [a, *(None if a == b else Number(apart[a, b], ".1%", shade=apart[a, b]) for b in shown)]
        for a in shown
    ]
    divided = np.ptp(list(votes.values()), axis=0).mean()
    note = f"The share of {results.chosen_on} rows that two members label differently. "
    note += f"On {divided:.1%} of the rows, at least one member disagrees with the others."
    if len(shown) < len(votes):
        note += f" The first {len(shown)} members are shown."
    return Table("disagreement", title, ["Member", *shown], rows, note, wide=False)
