"""What is unstable?"""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from idiomsearch.experiment.records import Trial
from idiomsearch.report.blocks import (
    Cell,
    Note,
    Number,
    Table,
    Tag,
    Tile,
    Tiles,
    count_of,
    number,
    rate,
    trial_link,
)
from idiomsearch.report.plots import (
    INK,
    STATUS_COLOURS,
    Marks,
    Plot,
    linear_axis,
    log_axis,
    short,
)
from idiomsearch.report.results import Results

SUCCESS_NOTE = (
    "A trial succeeds unless it collapses. Reseeds count, and a pruned trial is a success, as it "
    "had not collapsed when it was stopped. One that was given up as hopeless is not, though it "
    "might have recovered. Trials that failed with an error are left out."
)
_RATE_COLUMNS = 6


def build(results: Results, route: Mapping[str, str]) -> Iterator[Tiles | Note | Table | Plot]:
    trials = judged(results)
    if not trials:
        yield Note("No trial has trained to an end, so nothing is known about stability.")
        return
    collapsed, chains = sum(t.status == "collapsed" for t in trials), _chains(results)
    recovered = sum(chain[-1].status in ("complete", "pruned") for chain in chains)
    unstable = sum(standing.status == "unstable" for standing in results.standings)
    share = f"{collapsed:,} of {count_of(len(trials), 'trial')}"
    yield Tiles(
        [
            Tile("Collapse rate", f"{collapsed / len(trials):.1%}", share),
            Tile("Reseeds", f"{sum(len(chain) - 1 for chain in chains):,}", "on reserve seeds"),
            Tile("Made good", f"{recovered:,} of {len(chains):,}", "chains that ended in success"),
            Tile("Unstable", f"{unstable:,}", "configurations whose collapse was not made good"),
        ]
    )
    yield _by_backbone_and_rate(results, trials)
    yield _scatter(results, trials)
    yield _chain_table(results, chains)


def judged(results: Results) -> list[Trial]:
    """Those that count in a rate. A retrained trial repeats a known success, so it doesn't."""
    ended = (t for t in results.trials if t.status in ("complete", "pruned", "collapsed"))
    return [trial for trial in ended if trial.purpose != "retrain"]


def collapse_rate(results: Results) -> Number | None:
    trials = judged(results)
    return rate(sum(trial.status == "collapsed" for trial in trials), len(trials))


def success(trials: Sequence[Trial], *, shaded: bool = False) -> Number | None:
    return rate(sum(trial.status != "collapsed" for trial in trials), len(trials), shaded=shaded)


def _by_backbone_and_rate(results: Results, trials: list[Trial]) -> Table:
    rates = sorted({trial.configuration.learning_rate for trial in trials})
    count = len(rates) if len(rates) <= _RATE_COLUMNS else 4
    bands = [rates[n * len(rates) // count : (n + 1) * len(rates) // count] for n in range(count)]
    starts, groups = (
        [band[0] for band in bands],
        defaultdict[str, list[list[Trial]]](lambda: [[] for _ in bands]),
    )
    for trial in trials:
        column = bisect.bisect_right(starts, trial.configuration.learning_rate) - 1
        groups[results.parameters.model(trial.configuration)][column].append(trial)
    rows: list[list[Cell]] = [
        [
            model,
            *(success(cell, shaded=True) for cell in cells),
            success([trial for cell in cells for trial in cell], shaded=True),
        ]
        for model, cells in sorted(groups.items())
    ]
    names = [" to ".join(dict.fromkeys(map(short, (band[0], band[-1])))) for band in bands]
    title = "Success rate by backbone and learning rate"
    return Table("success_by_rate", title, ["Backbone", *names, "All"], rows, SUCCESS_NOTE)


def _scatter(results: Results, trials: list[Trial]) -> Plot:
    threshold = results.manifest.space.search.collapse_threshold
    x = log_axis("Learning rate", (trial.configuration.learning_rate for trial in trials))
    marks = [Marks("dashes", [(x.low, threshold), (x.high, threshold)], INK, size=0.6)]
    for status, colour in STATUS_COLOURS.items():
        ours = [t for t in trials if t.status == status and t.outcome.dev_f1 is not None]
        points = [(t.configuration.learning_rate, t.outcome.dev_f1 or 0) for t in ours]
        tips = [f"{t.trial_id}, {results.parameters.model(t.configuration)}" for t in ours]
        links = [trial_link(trial.trial_id).route for trial in ours]
        size = 1.2 if len(trials) < 200 else 0.7
        marks.append(Marks("dots", points, colour, status, tips, links, size, 0.85))
    y = linear_axis("Dev macro F1", (y for group in marks for _, y in group.points))
    note = f"The dashed line is the collapse threshold, {threshold:g}."
    return Plot("stability", "Score by learning rate", x, y, marks, note, ["selected"], wide=True)


def _chains(results: Results) -> list[list[Trial]]:
    """Each starts at a collapsed trial that is no reseed itself."""
    reseeds = {trial.reseed_of: trial for trial in results.trials if trial.reseed_of}
    chains = [[t] for t in judged(results) if t.status == "collapsed" and not t.reseed_of]
    for chain in chains:
        while following := reseeds.pop(chain[-1].trial_id, None):
            chain.append(following)
    return chains


def _chain_table(results: Results, chains: list[list[Trial]]) -> Table:
    rows: list[list[Cell]] = [
        [
            tuple(
                Tag(t.status, f"{t.trial_id} seed {t.seed}", trial_link(t.trial_id).route)
                for t in chain
            ),
            number(chain[-1].outcome.dev_f1),
            results.parameters.model(chain[0].configuration),
            Number(chain[0].configuration.learning_rate, ".2e"),
            results.reason(chain[0]),
        ]
        for chain in chains
    ]
    columns = ["Chain", "Last dev F1", "Backbone", "Learning rate", "Why the first collapsed"]
    empty = "No trial has collapsed."
    return Table("reseeds", "Chains of reseeds", columns, rows, basis=["selected"], empty=empty)
