"""The page "Reproducibility": what somebody else needs to repeat the experiment."""

import datetime
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from idiomsearch.config.domain import Domain
from idiomsearch.config.safe_yaml import as_yaml
from idiomsearch.config.space_file import space_text
from idiomsearch.errors import count_of
from idiomsearch.evaluation.resampling import BOOTSTRAP_SAMPLES
from idiomsearch.experiment.ensembles import EnsembleRecord
from idiomsearch.experiment.standings import without_ablations
from idiomsearch.report.blocks import Listing
from idiomsearch.report.plots import STATUS_COLOURS, Block
from idiomsearch.report.results import Results
from idiomsearch.report.views.commands import SPACE_FILE, commands
from idiomsearch.report.views.stability import collapse_rate
from idiomsearch.tables.ensemble import members, method
from idiomsearch.tables.table import Cell, Table, cell_text, duration


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    yield _search(results)
    yield _space(results)
    optional = _space_changes(results), _code(results), _ensembles(results)
    yield from (table for table in optional if table.rows)
    for name, record in results.ensembles.items():
        yield replace(members(record), name=f"members_{name}", title=f"Members of ensemble {name}")
    yield _data(results)
    yield _environment(results)
    if not results.manifest.refit_of:
        yield Listing("commands.sh", "The commands that repeat it", commands(results))
    text = space_text(results.manifest.space)
    yield Listing(SPACE_FILE, "The search space, with every setting", text)


def _search(results: Results) -> Table:
    manifest, trials = results.manifest, without_ablations(results.trials)
    search, data = manifest.space.search, manifest.space.data
    workers = manifest.space.resources.workers
    statuses = Counter[str](trial.status for trial in trials)
    counts = ", ".join(f"{statuses[s]:,} {s}" for s in STATUS_COLOURS if statuses[s])
    pruning = f"successive halving from epoch {search.first_rung_epochs:g}, "
    pruning += f"keeping 1 in {search.reduction_factor}"
    if data.fold_count > 2:
        pruning += "; and between folds, by a paired t-test against the leader"
    collapse = (
        f"a best F1 under {search.collapse_threshold:g}, one class at the end, "
        "or a loss that is not finite"
    )
    if search.hopeless_epochs is not None:
        collapse += f"; given up if still at chance at epoch {search.hopeless_epochs:g}"
    compute = f"{duration(sum(t.outcome.seconds for t in trials))} of wall-clock time, summed over "
    compute += "all trials" + f" of {workers} workers each" * (workers > 1)
    if stages := manifest.ner_stages.values():
        compute += f", and {duration(sum(stage.seconds for stage in stages))} for NER stages"
    devices = Counter(
        f"{t.outcome.device} in {t.outcome.precision}" for t in trials if t.outcome.device
    )
    facts = {
        "Setting": data.setting.replace("_", "-"),
        "Selection on": results.chosen_on + (f", in {data.fold_count} folds" if data.folds else ""),
        "Objective": results.objective,
        "Sampler": f"{search.sampler}, seed {search.sampler_seed}",
        "Budget": count_of(manifest.proposals, "proposal"),
        "Configurations": f"{len(results.standings):,}",
        "Trials": f"{len(trials):,}" + (f" ({counts})" if counts else ""),
        "Seed values": ", ".join(map(str, sorted({trial.seed for trial in trials}))) or "none",
        "Pruning": pruning if search.pruning else "none",
        "A collapse is": collapse,
        "Collapse rate": cell_text(collapse_rate(results)),
        "Reseeds": f"{sum(trial.reseed_of is not None for trial in trials):,}",
        "Compute": compute,
        "Trained on": ", ".join(f"{name} ({n:,})" for name, n in devices.most_common()) or "–",
        "Intervals": f"95%, from {BOOTSTRAP_SAMPLES:,} bootstrap samples of whole expressions",
    }
    if added := len(results.trials) - len(trials):
        facts["Ablations"] = f"{count_of(added, 'trial')} more, not counted above"
    if search.budget:
        facts["Budget"] += f", with {search.budget} for the last run"
    if data.left_out:
        facts["Selection on"] += f", one for each {data.folds}: {', '.join(data.left_out)}"
    elif data.folds and data.seen_share:
        facts["Selection on"] += f" that share the expressions of {data.seen_share:.0%} of the rows"
    if data.max_rows:
        facts["Sample"] = f"at most {data.max_rows:,} rows to train and choose on"
    if picked := {trial.config_id for trial in trials if trial.try_first is not None}:
        facts["Sampler"] += f", after {count_of(len(picked), 'configuration')} of try_first"
    if manifest.refit_of:
        del facts["Sampler"], facts["Budget"], facts["Pruning"]
        facts["Selection on"] = f"that of {manifest.refit_of}, which this refits"
    return Table("search", "The search", ["Item", "Value"], list(facts.items()), wide=False)


def _space(results: Results) -> Table:
    space = results.manifest.space
    named = dict(space.parameters)
    for variant, domains in space.variants.items():
        named |= {f"{variant}: {name}": domain for name, domain in domains.items()}
    rows = [[name, _domain(domain)] for name, domain in named.items()]
    note = "Parameters that are not listed keep their defaults."
    empty = "Every parameter keeps its default."
    return Table("space", "Search space", ["Parameter", "Values"], rows, note, (), False, empty)


def _space_changes(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [turn, _utc(change.made_at), change.after_trials, text]
        for turn, change in enumerate(results.manifest.space_changes, 1)
        for text in change.changes
    ]
    headers = ["Revision", "Made", "After trials", "Change"]
    note = "Trials from before a revision were kept, and could join the ensemble."
    return Table("revisions", "Revisions of the search space", headers, rows, note)


def _utc(seconds: float) -> str:
    return f"{datetime.datetime.fromtimestamp(seconds, datetime.UTC):%Y-%m-%d %H:%M} UTC"


def _domain(domain: Domain) -> str:
    if domain.choices is None:
        text = f"{domain.low:g} to {domain.high:g}" + ", log scale" * domain.log
        text += f", in steps of {domain.step:g}" if domain.step else ""
    else:
        text = _values(domain.choices, ", ")
    conditions = [f"{name} is {_values(values, ' or ')}" for name, values in domain.when.items()]
    return f"{text} (when {' and '.join(conditions)})" if conditions else text


def _values(values: tuple[object, ...], between: str) -> str:
    return between.join(map(as_yaml, values))


def _code(results: Results) -> Table:
    parts = [*results.manifest.space.code, *(part for t in results.trials for part in t.code)]
    rows = [(p.name, p.kind, p.file or "given from Python", p.checksum) for p in parts]
    rows = list(dict.fromkeys(rows))
    note = "The experiment has no copy of this code, so publish it too."
    if len({name for name, *_ in rows}) < len(rows):
        note += " A name with several rows was changed or moved during the search."
    return Table("code", "Your own code", ["Name", "Kind", "File", "SHA-256"], rows, note)


def _ensembles(results: Results) -> Table:
    rows = [[name, *fact] for name, record in results.ensembles.items() for fact in _facts(record)]
    return Table("ensembles", "Ensembles", ["Ensemble", "Item", "Value"], rows, keys=2)


def _facts(record: EnsembleRecord) -> Iterator[tuple[str, str]]:
    yield "Method", f"{method(record)}. {record.reason}".rstrip()
    yield "Chosen from", f"{count_of(record.candidates, 'candidate')}, on {_utc(record.created_at)}"
    settings = record.settings.model_dump()
    settings["neighbours"] = tuple(map("=".join, record.settings.neighbours.items()))
    listed = {name: v if isinstance(v, tuple) else (v,) for name, v in settings.items()}
    yield "Settings", "; ".join(f"{n}: {_values(v, ', ') or 'none'}" for n, v in listed.items())
    if fit := record.calibration:
        yield "Calibration", f"slope {fit.slope:.6g}, shift {fit.shift:.6g}"
    for caveat in record.caveats:
        yield "Caveat", caveat


def _data(results: Results) -> Table:
    sets = results.home.examples.group_by(["split", "role"], use_threads=False)
    counted = sets.aggregate([("id", "count"), ("expression", "count_distinct")]).to_pylist()
    rows = [[*row.values(), results.manifest.checksums.get(row["split"])] for row in counted]
    rows += [
        [f"gold labels of {split} ({gold.file_name})", None, len(gold.labelled), None, gold.sha256]
        for split, gold in results.gold.items()
    ]
    note = "A set's checksum is of its examples as they were read."
    note += " A gold file's checksum is of the file itself." * bool(results.gold)
    return Table("data", "Data", ["Set", "Role", "Rows", "Expressions", "SHA-256"], rows, note)


def _environment(results: Results) -> Table:
    manifest = results.manifest
    rows: list[list[Cell]] = [[f"Model {name}", rev] for name, rev in manifest.revisions.items()]
    rows += [
        [f"NER stage of {name}", f"entity F1 {stage.entity_f1:.3f}, data {stage.data_checksum}"]
        for name, stage in manifest.ner_stages.items()
    ]
    for turn, run in enumerate(manifest.runs, 1):
        how = f"{_utc(run.started_at)}, {run.executor} executor, {run.concurrency} at a time"
        hardware = [_fact(name, value) for name, value in run.hardware.items()]
        rows += [
            [f"Run {turn}", how],
            [f"Run {turn}, hardware", "; ".join(hardware) or None],
            [f"Run {turn}, versions", ", ".join(map(" ".join, run.versions.items())) or None],
        ]
    return Table("environment", "Models, hardware and versions", ["Item", "Value"], rows)


def _fact(name: str, value: str | float) -> str:
    if not isinstance(value, str):
        value = f"{value / 1e9:.1f} GB" if name.endswith("_bytes") else f"{value:g}"
    return f"{name.removesuffix('_bytes').replace('_', ' ')}: {value}"
