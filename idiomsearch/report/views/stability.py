"""The page "What is unstable?": collapses and reseeds."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from idiomsearch.errors import count_of
from idiomsearch.experiment.records import Trial
from idiomsearch.report.blocks import Note, Tile
from idiomsearch.report.plots import INK, STATUS_COLOURS, Block, Marks, Plot, log_axis, y_axis
from idiomsearch.report.results import Results
from idiomsearch.tables.table import Cell, Number, Table, Tag, number, rate, trial_link

_RATE_COLUMNS = 6


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    trials = judged(results)
    if not trials:
        yield Note("No trial has finished training, so nothing is known about stability.")
        return
    collapsed, chains = sum(t.status == "collapsed" for t in trials), _chains(results)
    recovered = sum(chain[-1].status in ("complete", "pruned") for chain in chains)
    unstable = sum(standing.status == "unstable" for standing in results.standings)
    share = f"{collapsed:,} of {count_of(len(trials), 'trial')}"
    yield Tile("Collapse rate", f"{collapsed / len(trials):.1%}", share)
    reseeds = sum(len(chain) - 1 for chain in chains)
    yield Tile("Reseeds", f"{reseeds:,}", "collapsed trials run again on a new seed")
    yield Tile("Recovered", f"{recovered:,} of {len(chains):,}", "collapses that a new seed mended")
    yield Tile("Unstable", f"{unstable:,}", "configurations with a collapse that no seed mended")
    yield _by_backbone_and_rate(results, trials)
    if any(map(_has_a_rate, trials)):
        yield _scatter(results, trials)
    yield _chain_table(results, chains)


def judged(results: Results) -> list[Trial]:
    """The trials that count in a success rate. Those that repeat or ablate a success don't."""
    ended = (t for t in results.trials if t.status in ("complete", "pruned", "collapsed"))
    return [trial for trial in ended if trial.purpose not in ("retrain", "ablation")]


def by_model(results: Results) -> dict[str, list[Trial]]:
    """The trials that count in a success rate, by their model's name."""
    groups = defaultdict(list)
    for trial in judged(results):
        groups[results.parameters.model(trial.configuration)].append(trial)
    return dict(sorted(groups.items()))


def collapse_rate(results: Results) -> Number | None:
    trials = judged(results)
    return rate(sum(trial.status == "collapsed" for trial in trials), len(trials))


def success(trials: Sequence[Trial], *, shaded: bool = False) -> Number | None:
    return rate(sum(trial.status != "collapsed" for trial in trials), len(trials), shaded=shaded)


def success_note(results: Results) -> str:
    """What a success rate counts. It mentions only the kinds of trial that the search has."""
    note = "A trial succeeds unless it collapses, which means that it learns nothing."
    if any(trial.reseed_of for trial in judged(results)):
        note += " Reruns on a new seed count as trials."
    if results.count("pruned"):
        note += " A pruned trial is a success, as it had not collapsed when it was stopped."
    if results.count("collapsed") and results.manifest.space.search.hopeless_epochs is not None:
        note += " A trial that stays at chance is stopped early, though it might have recovered."
    if results.count("failed"):
        note += " Trials that failed with an error are left out."
    return note


def _by_backbone_and_rate(results: Results, trials: list[Trial]) -> Table:
    rates = sorted({trial.configuration.learning_rate for trial in trials if _has_a_rate(trial)})
    count = len(rates) if len(rates) <= _RATE_COLUMNS else 4
    bands = [rates[n * len(rates) // count : (n + 1) * len(rates) // count] for n in range(count)]
    rows: list[list[Cell]] = []
    for model, own in by_model(results).items():
        rated = list(filter(_has_a_rate, own))
        cells = [[t for t in rated if t.configuration.learning_rate in band] for band in bands]
        rows.append([model, *(success(cell, shaded=True) for cell in (*cells, own))])
    names = [" to ".join(dict.fromkeys((f"{band[0]:.3g}", f"{band[-1]:.3g}"))) for band in bands]
    title = "Success rate by backbone" + " and learning rate" * bool(rates)
    note = success_note(results)
    if rates and not all(map(_has_a_rate, trials)):
        note += " A head that uses no learning rate counts only in All."
    return Table("success_by_rate", title, ["Backbone", *names, "All"], rows, note)


def _has_a_rate(trial: Trial) -> bool:
    return trial.configuration.uses("learning_rate")


def status_dots(
    trials: Sequence[Trial],
    place: Callable[[Trial], tuple[float, float]],
    tip: Callable[[Trial], str],
    opacity: float = 1,
) -> Iterator[Marks]:
    """A dot for each trial that has a score, in its status's colour, that links to the trial."""
    size = 1.2 if len(trials) < 200 else 0.7
    for status, colour in STATUS_COLOURS.items():
        ours = [t for t in trials if t.status == status and t.outcome.dev_f1 is not None]
        points, tips = list(map(place, ours)), list(map(tip, ours))
        links = [trial_link(trial.trial_id).route for trial in ours]
        yield Marks("dots", points, colour, status, tips, links, size, opacity)


def _scatter(results: Results, trials: list[Trial]) -> Plot:
    threshold = results.manifest.space.search.collapse_threshold
    rated = list(filter(_has_a_rate, trials))
    drawn = [trial for trial in rated if trial.outcome.dev_f1 is not None]
    x = log_axis("Learning rate", (trial.configuration.learning_rate for trial in drawn))
    marks = [Marks("dashes", [(x.low, threshold), (x.high, threshold)], INK, size=0.6)]
    marks += status_dots(
        drawn,
        lambda trial: (trial.configuration.learning_rate, trial.outcome.dev_f1 or 0),
        lambda trial: f"{trial.trial_id}, {results.parameters.model(trial.configuration)}",
        opacity=0.85,
    )
    # With room under the threshold, or the axis itself would hide the line.
    room = Marks("dots", [(x.low, max(threshold - 0.01, 0))])
    y, title = y_axis(results.heading("macro F1"), [*marks, room]), "Score by learning rate"
    note = f"Each dot is a trial. The dashed line is the collapse threshold, {threshold:g}."
    if len(rated) < len(trials):
        note += " Heads that use no learning rate are left out."
    if unscored := sum(t.status == "collapsed" and t.outcome.dev_f1 is None for t in rated):
        note += f" Not drawn: {count_of(unscored, 'trial')} that collapsed before any score."
    return Plot("stability", title, x, y, marks, note, results.selected, wide=True)


def _chains(results: Results) -> list[list[Trial]]:
    """Each collapsed trial that is not a reseed, followed by its reseeds in order."""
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
            Number(chain[0].configuration.learning_rate, ".3g") if _has_a_rate(chain[0]) else None,
            results.reason(chain[0]),
        ]
        for chain in chains
    ]
    columns = ["Chain", "Last F1", "Backbone", "Learning rate", "Why the first collapsed"]
    empty = "No trial has collapsed."
    note = "A chain is a collapsed trial, followed by its reruns on new seeds (reseeds)."
    return Table("reseeds", "Chains of reseeds", columns, rows, note, results.selected, empty=empty)
