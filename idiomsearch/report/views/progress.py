"""The page "How is it going?": progress, time left and failures."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

from idiomsearch.errors import count_of
from idiomsearch.experiment.progress import current_stages
from idiomsearch.experiment.records import UNDER_WAY, Trial
from idiomsearch.experiment.standings import without_ablations
from idiomsearch.report import plots
from idiomsearch.report.blocks import Note, Tile
from idiomsearch.report.plots import INK, STATUS_COLOURS, Block, Marks, Plot
from idiomsearch.report.results import Results
from idiomsearch.report.views.ensemble import score_tile
from idiomsearch.report.views.stability import status_dots
from idiomsearch.tables.ensemble import named
from idiomsearch.tables.table import Column, Seconds, Table, duration, number, trial_link


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    live = results.work.state == "running"
    yield from _tiles(results)
    for stage in current_stages(results.experiment):
        yield Note(str(stage), progress=stage.share)
    if not results.trials:
        yield Note("No trial has started yet." + " The first will appear here." * live)
        return
    if not results.count("complete", *UNDER_WAY):
        yield Note(
            f"No trial is complete: {results.count('failed')} failed, "
            f"{results.count('collapsed')} collapsed and {results.count('pruned')} were pruned.",
            "problem",
        )
    if results.ranked or results.count(*UNDER_WAY):
        yield _best_against_compute(results)
    if results.count(*UNDER_WAY):
        yield _running(results, live)
    yield _failures(results)


def seconds_left(results: Results) -> float | None:
    """A forecast from the mean cost of the proposals that have ended. None until one has."""
    spent, unfinished = defaultdict[int, float](float), set()
    for trial in results.trials:
        if trial.purpose == "search":
            spent[trial.proposal] += _elapsed(trial)
            if trial.status in UNDER_WAY:
                unfinished.add(trial.proposal)
    if not (ended := [seconds for key, seconds in spent.items() if key not in unfinished]):
        return None
    usual, settings = statistics.fmean(ended), results.manifest.space.search
    left = usual * max(results.manifest.proposals - len(spent), 0)
    left += sum(max(usual - spent[key], 0) for key in unfinished)
    if complete := [_elapsed(trial) for trial in results.trials if trial.status == "complete"]:
        each = statistics.fmean(complete)
        planned = settings.finalists * len(settings.finalist_seeds)
        planned *= results.manifest.space.data.fold_count or 1
        done = sum(min(_elapsed(t), each) for t in results.trials if t.purpose == "finalist")
        left += max(planned * each - done, 0)
    return left / (max(results.manifest.runs[-1].concurrency, 1) if results.manifest.runs else 1)


def _elapsed(trial: Trial) -> float:
    """A trial's time with its start-up. After several attempts, only its training time."""
    if trial.ended_at is None or trial.attempts > 1:
        return trial.outcome.seconds
    return max(trial.ended_at - trial.started_at, trial.outcome.seconds)


def _tiles(results: Results) -> Iterator[Tile]:
    work, budget = results.work, results.manifest.proposals
    made = min(work.proposed, budget)
    running = {t.proposal for t in results.trials if t.status in UNDER_WAY}
    state = work.state.capitalize()
    detail = f"{made:,} of {count_of(budget, 'proposal')}" + " started" * bool(running)
    if results.manifest.refit_of:
        yield Tile("Refit", state, "an ensemble's members, trained again")
    else:
        yield Tile("Search", state, detail, progress=max(made - len(running), 0) / max(budget, 1))
    if work.state == "running" and not results.manifest.refit_of:
        left = seconds_left(results)
        if left is None:
            yield Tile("Time left", "–", "known once a trial has ended")
        else:
            yield Tile("Time left", f"≈ {duration(left)}", "at the pace so far")
    counts = [f"{n:,}\u00a0{status}" for status in STATUS_COLOURS if (n := results.count(status))]
    yield Tile("Trials", f"{len(results.trials):,}", ", ".join(counts))
    compute = sum(trial.outcome.seconds for trial in results.trials)
    yield Tile("Compute", duration(compute), "the trials' times, added up")
    best = next((standing for standing in results.standings if standing.is_ranked), None)
    label = f"Best configuration, {results.objective}"
    if best is None or best.score is None:
        yield Tile(label, "–", "none is complete with a score")
    else:
        yield Tile(label, f"{best.score:.3f}", best.runs[0].name, results.selected)
    for record in list(results.ensembles.values())[:1]:
        rules = " + rules" if record.rules.applied else ""
        for words, score in list(named(record.scores).items())[:1]:
            yield score_tile(f"Ensemble{rules}, F1 {words}", score)


def _best_against_compute(results: Results) -> Plot:
    ended = [t for t in without_ablations(results.trials) if t.status not in UNDER_WAY]
    ended.sort(key=lambda trial: trial.ended_at or 0)
    total = sum(trial.outcome.seconds for trial in ended)
    unit, length = ("hours", 3600) if total > 14400 else ("minutes", 60)
    spent, ends = 0.0, {}
    for trial in ended:
        ends[trial.trial_id] = spent = spent + trial.outcome.seconds / length
    done = [
        (max(ends.get(trial.trial_id, spent) for run in s.runs for trial in run.trials), s.score)
        for s in results.standings
        if s.is_ranked and s.score is not None
    ]
    best = plots.staircase(done)
    line = best and [*best, (spent, best[-1][1])]
    marks = [Marks("line", line, INK, "best configuration so far")]
    marks += status_dots(
        ended,
        lambda trial: (ends[trial.trial_id], trial.outcome.score),
        lambda trial: f"{trial.trial_id}: {trial.outcome.score:.3f}",
    )
    return Plot(
        "progress",
        "Best score against compute",
        plots.linear_axis(f"Compute ({unit} of trials)", [0, spent]),
        plots.y_axis(results.heading(results.objective), marks),
        marks,
        "Each dot is a trial, placed at the compute that had been spent when it ended."
        + " Each is scored on its own fold alone." * bool(results.manifest.space.data.folds),
        results.selected,
        wide=True,
        height=330,
        empty="No trial has ended with a score yet.",
    )


def _running(results: Results, live: bool) -> Table:
    trials = [trial for trial in results.trials if trial.status in UNDER_WAY]
    curves = [trial.outcome.curve for trial in trials]
    done = (f"{curve[-1].epoch if curve else 0:.1f}" for curve in curves)
    best = (max((f1 for _, f1 in t.outcome.f1_curve), default=None) for t in trials)
    columns = [
        Column("Trial", [trial_link(trial.trial_id) for trial in trials]),
        Column("Epoch", [f"{next(done)} of {trial.configuration.epochs}" for trial in trials]),
        Column("Best F1", list(map(number, best))),
        Column("Loss", [number(curve[-1].loss if curve else None) for curve in curves]),
        Column("Time", [Seconds(_running_for(t) if live else t.outcome.seconds) for t in trials]),
        Column("Attempt", [trial.attempts for trial in trials]),
        *results.parameters.columns([trial.configuration for trial in trials]),
    ]
    title = "Running now" if live else "Interrupted"
    return Table.of("running", title, columns, caveats=results.selected)


def _running_for(trial: Trial) -> float:
    """A resumed trial has only its training time, as the clock would count the pause too."""
    return trial.outcome.seconds if trial.attempts > 1 else max(time.time() - trial.started_at, 0)


def _failures(results: Results) -> Table:
    found = defaultdict(list)
    for trial in results.trials:
        if trial.status == "failed":
            found[results.reason(trial)].append(trial_link(trial.trial_id))
    causes = dict(sorted(found.items(), key=lambda item: -len(item[1])))
    share = [number(len(own) / len(results.trials), ".0%") for own in causes.values()]
    columns = [
        Column("Cause", [cause or "not recorded" for cause in causes]),
        Column("Trials", list(map(len, causes.values()))),
        Column("First", [own[0] for own in causes.values()]),
        Column("Latest", [own[-1] for own in causes.values()]),
        Column("Share of all", share),
    ]
    return Table.of("failures", "Failures, by cause", columns, empty="No trial has failed.")
