"""The kinds of table that the two papers have, filled from this experiment."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from idiomsearch.data.examples import DEV, FEATURES
from idiomsearch.experiment.ensembles import Score
from idiomsearch.report.blocks import Basis, Cell, Note, Table, interval, number
from idiomsearch.report.plots import Plot, interval_plot
from idiomsearch.report.predictions import Split
from idiomsearch.report.results import Results
from idiomsearch.report.runs import Contrast, Runs
from idiomsearch.report.views import held_out, locality
from idiomsearch.report.views.ensemble import INTERVAL_NOTE, member_cell, method
from idiomsearch.report.views.leaderboard import configuration_link
from idiomsearch.report.views.stability import SUCCESS_NOTE, judged, success

_MODELS_WITHOUT_ENSEMBLE = 7


def build(results: Results, route: Mapping[str, str]) -> Iterator[Note | Table | Plot]:
    runs = Runs(results)
    if not runs.all or not results.splits:
        yield Note("The tables of scores need a complete trial, and there is none.")
    else:
        if set(results.splits) == {DEV}:
            yield Note(
                "Every score here is on dev, which took part in selection. For scores that did "
                'not, run "idiomsearch report" with --gold SPLIT=FILE.',
                "warning",
            )
        yield _systems(runs)
        for split in results.splits.values():
            yield _by_language(runs, split)
        yield from _contrasts(runs)
        yield _models(runs)
        yield from held_out.build(runs)
        yield from locality.scores(runs)
    yield _success(results)
    yield locality.label_counts(results)


def _bases(results: Results) -> list[Basis]:
    return list(dict.fromkeys(split.basis for split in results.splits.values()))


def _systems(runs: Runs) -> Table:
    """Hitachi's Table 4."""
    results, best = runs.results, runs.all[0]
    splits = results.splits.values()
    rows: list[list[Cell]] = [
        [
            f"best trial ({best.name})",
            "no ensemble",
            1,
            *(interval(split.score(runs.probabilities(best, split))) for split in splits),
            interval(_estimate_of_the_best(runs)),
        ]
    ]
    for label, system in runs.ensembles().items():
        record = results.ensembles[system.name]
        rows.append(
            [
                label,
                method(record, rules=system.rules),
                len(record.members),
                *(interval(split.score(runs.probabilities(system, split))) for split in splits),
                interval((record.scores if system.rules else record.without_rules).estimated),
            ]
        )
    note = INTERVAL_NOTE + held_out.rough_intervals(splits)
    if any("pool" in record.rules.applied for record in results.ensembles.values()):
        note += " With the pool rule, a row's label depends on the other rows of its split."
    columns = ["System", "Approach", "Members", *(s.title for s in splits), "Dev, estimated"]
    basis: list[Basis] = [*_bases(results), "estimated"]
    if not any(row[-1] for row in rows):
        columns, rows, basis = columns[:-1], [row[:-1] for row in rows], basis[:-1]
    return Table("systems", "Systems", columns, rows, note, basis)


def _estimate_of_the_best(runs: Runs) -> Score | None:
    """What picking the best run scores on expressions that didn't pick it, if that was measured."""
    for record in runs.results.ensembles.values():
        own = not any(member.experiment for member in record.members)
        if own and record.candidates == len(runs.all) and not record.rules.applied:
            return next((row.estimated for row in record.comparison if row.method == "best"), None)
    return None


def _by_language(runs: Runs, split: Split) -> Table:
    """NEAMER's Table 6."""
    rows: list[list[Cell]] = []
    for label, system in held_out.contenders(runs).items():
        scores = split.f1(runs.probabilities(system, split))
        rows.append([label, *(number(scores.get(name)) for name in ("", *split.languages))])
    title, columns = f"Macro F1 by language on {split.name}", ["System", "All", *split.languages]
    note = "A model's row is its single best run on dev."
    return Table(f"languages_{split.name}", title, columns, rows, note, [split.basis], wide=False)


def _contrasts(runs: Runs) -> Iterator[Table | Plot]:
    """Hitachi's Tables 5 to 7, and its Figures 2 and 3."""
    results = runs.results
    of_the_head = ["head", "pooling"]
    if results.parameters.seen["locality_features"] == [None]:  # then only one head has features
        of_the_head += [f"feature_{name}" for name in FEATURES]
    contrasts = {
        "head": runs.contrast(lambda c: c.head, of_the_head),
        "input form": runs.contrast(lambda c: c.input_form, ["input_form"]),
        "backbone": runs.contrast(
            results.parameters.backbone, ["backbone", "keep_layers", "ner_stage"]
        ),
    }
    variants = {t.config_id: t.point["variant"] for t in results.trials if "variant" in t.point}
    if len(set(variants.values())) > 1:
        contrasts["variant"] = runs.contrast(lambda c: str(variants.get(c.config_id)), [])
    for name, contrast in contrasts.items():
        yield _contrast_table(runs, name, contrast)
    for name, contrast in contrasts.items():
        for split in results.splits.values() if len(contrast.levels) > 1 else ():
            series = {
                level: [runs.mean(standing, split, key) for key in ("", *split.languages)]
                for level, standing in contrast.levels.items()
            }
            yield interval_plot(
                f"by_{name.replace(' ', '_')}_{split.name}",
                f"By {name} and language, on {split.name}",
                f"{split.title} macro F1",
                series,
                ["All", *split.languages],
                note=f"The configurations of the table by {name}. "
                "A whisker, given two runs, is one standard deviation.",
                basis=[split.basis],
            )


def _contrast_table(runs: Runs, name: str, contrast: Contrast) -> Table:
    splits = runs.results.splits.values()
    rows: list[list[Cell]] = [
        [
            level,
            *(runs.mean(standing, split) for split in splits),
            len(runs.of(standing)),
            standing.collapsed,
            configuration_link(standing),
        ]
        for level, standing in contrast.levels.items()
    ]
    note = "Mean macro F1 ± standard deviation over the complete runs. "
    if contrast.controlled:
        note += "All other hyperparameters are the same."
    elif len(rows) > 1:
        note += "Each row is its best configuration on dev, so other hyperparameters differ too."
    else:
        note += f"Only one {name} has a complete run; this is its best configuration on dev."
    if len(rows) > 1 and any(len(runs.of(standing)) == 1 for standing in contrast.levels.values()):
        note += " A single run has no spread, and its difference may be the seed's."
    for level, trials in contrast.missing.items():
        counts = Counter(trial.status for trial in trials)
        endings = ", ".join(f"{count} {status}" for status, count in counts.items())
        note += f" No run of {level} is complete ({endings})."
    columns = [name.capitalize(), *(s.title for s in splits), "Runs", "Collapsed", "Configuration"]
    slug = f"by_{name.replace(' ', '_')}"
    return Table(
        slug, f"By {name}", columns, rows, note, _bases(runs.results), wide=len(splits) > 1
    )


def _models(runs: Runs) -> Table:
    """Hitachi's Table 9. A member of another experiment shows its scores alone."""
    results = runs.results
    splits, parameters = results.splits.values(), results.parameters

    def row(name: Cell, trial_id: str | None, seed: int, f1: list[dict[str, float]]) -> list[Cell]:
        trial = results.by_id.get(trial_id or "")
        values = parameters.cells(trial.configuration) if trial else [None] * len(parameters.varied)
        pairs = zip(splits, f1, strict=True)
        scores = [number(known.get(key)) for s, known in pairs for key in (*s.languages, "")]
        return [name, *values, str(seed), *scores]

    members = {m.name: m for record in results.ensembles.values() for m in record.members}
    rows = [
        row(
            member_cell(member),
            None if member.experiment else member.trial_ids[0],
            member.seed,
            [split.f1(results.member_probabilities(member, split)) for split in splits],
        )
        for member in members.values()
    ] or [
        row(
            run.name,
            run.trials[0].trial_id,
            run.trials[0].seed,
            [split.f1(runs.probabilities(run, split)) for split in splits],
        )
        for run in runs.all[:_MODELS_WITHOUT_ENSEMBLE]
    ]
    scores = [f"{split.title} {key}" for split in splits for key in (*split.languages, "all")]
    title = "Models in the ensembles" if members else "Best models"
    columns = ["Model", *parameters.headers, "Seed", *scores]
    return Table("models", title, columns, rows, "Macro F1.", _bases(results))


def _success(results: Results) -> Table:
    """NEAMER's Table 4."""
    groups = defaultdict(list)
    for trial in judged(results):
        groups[results.parameters.model(trial.configuration)].append(trial)
    rows: list[list[Cell]] = [[model, success(trials)] for model, trials in sorted(groups.items())]
    columns, empty = ["Model", "Success"], "No trial has trained to an end."
    return Table("success", "Training success", columns, rows, SUCCESS_NOTE, (), False, empty)
