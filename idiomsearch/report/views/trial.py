"""The page of one trial: its curves, its parameters and the other seeds."""

from collections.abc import Iterator, Mapping

from idiomsearch.config.safe_yaml import as_yaml
from idiomsearch.experiment.records import ANY_LANGUAGE, Trial
from idiomsearch.report.blocks import Note, Tile
from idiomsearch.report.plots import INK, PALETTE, Block, Marks, Plot, linear_axis, y_axis
from idiomsearch.report.results import Results, pick
from idiomsearch.tables.table import (
    Cell,
    Link,
    Seconds,
    Table,
    Tag,
    capitalised,
    cell_text,
    duration,
    number,
    size,
    trial_link,
)

_IN_A_REPORT = 200


def routes(results: Results) -> list[dict[str, str]]:
    names = dict.fromkeys(trial.trial_id for trial in (*results.ranked, *results.trials))
    return [{"trial": name} for name in list(names)[:_IN_A_REPORT]]


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    trial = pick("trial", route.get("trial"), {each.trial_id: each for each in results.trials})
    outcome = trial.outcome
    origin = f"reseed of {trial.reseed_of}" if trial.reseed_of else f"{trial.purpose} trial"
    yield Tile("Trial", trial.trial_id, f"{trial.status}, seed {trial.seed}, {origin}")
    if outcome.dev_f1 is not None:
        by_language = ", ".join(f"{name} {f1:.3f}" for name, f1 in outcome.f1_by_language.items())
        label = "Macro F1" + f" on fold {trial.fold}" * (trial.fold is not None)
        yield Tile(label, f"{outcome.dev_f1:.3f}", by_language, results.selected)
    if outcome.objective is not None:
        label, score = capitalised(results.objective), f"{outcome.objective:.3f}"
        yield Tile(label, score, "what the search maximises", results.selected)
    if kept := outcome.checkpoints.get(ANY_LANGUAGE):
        own = [f"{k} {c.epoch:.2f}" for k, c in outcome.checkpoints.items() if k != ANY_LANGUAGE]
        yield Tile("Checkpoint", f"epoch {kept.epoch:.2f}", ", ".join(own) or f"step {kept.step}")
    where = ", ".join(filter(None, (outcome.device, outcome.precision, outcome.node)))
    yield Tile("Time", duration(outcome.seconds), where)
    if outcome.size and outcome.gflops is not None:
        weights = f"{cell_text(size(outcome.size))} weights"
        yield Tile("GFLOPs a prediction", f"{outcome.gflops:.3g}", weights)
    if reason := results.reason(trial):
        text = f"{trial.status.capitalize()}: {reason}"
        yield Note(text, "problem" if trial.status == "failed" else "warning")
    if outcome.curve:
        yield from _curves(results, trial)
    yield _parameters(results, trial)
    yield _siblings(results, trial)


def _curves(results: Results, trial: Trial) -> Iterator[Plot]:
    curve = trial.outcome.curve
    epochs = linear_axis("Epoch", [0, curve[-1].epoch])
    marks = []
    for turn, name in enumerate(sorted({name for p in curve for name in p.f1_by_language})):
        points = [(p.epoch, p.f1_by_language[name]) for p in curve if name in p.f1_by_language]
        marks.append(Marks("line", points, PALETTE[turn % len(PALETTE)], name, size=0.8))
    marks.append(Marks("line", trial.outcome.f1_curve, INK, "all", size=1.3))
    f1 = y_axis(results.heading("macro F1"), marks)
    yield Plot("trial_f1", "Learning curve", epochs, f1, marks, caveats=results.selected)
    losses = [(p.epoch, p.loss) for p in curve if p.loss is not None]
    axis = linear_axis("Loss", (y for _, y in losses))
    empty = "The loss was never a finite number."
    yield Plot("trial_loss", "Training loss", epochs, axis, [Marks("line", losses)], empty=empty)


def _parameters(results: Results, trial: Trial) -> Table:
    values, varied = trial.configuration.values, results.parameters.varied
    rows: list[list[Cell]] = [
        [name, as_yaml(values[name]), "yes" * (name in varied)]
        for name in sorted(values, key=lambda name: name not in varied)
        if trial.configuration.uses(name)
    ]
    title = f"Configuration {trial.config_id}"
    note = "Exact values, to copy into a search space. Those that vary in this search come first."
    return Table("parameters", title, ["Parameter", "Value", "Varies"], rows, note, wide=False)


def _siblings(results: Results, trial: Trial) -> Table:
    scored = {other.trial_id for other in results.ranked}
    rows: list[list[Cell]] = [
        [
            trial_link(other.trial_id),
            Tag(other.status),
            str(other.seed) + ("" if other.fold is None else f", fold {other.fold}"),
            number(other.outcome.dev_f1),
            Seconds(other.outcome.seconds),
            Link("its mistakes", {"view": "mistakes", "system": other.trial_id})
            if other.trial_id in scored
            else None,
        ]
        for other in results.trials
        if other.configuration == trial.configuration
    ]
    columns = ["Trial", "Status", "Seed", results.heading("F1"), "Time", "Sentences"]
    title = "Trials of this configuration"
    return Table("siblings", title, columns, rows, caveats=results.selected, wide=False)
