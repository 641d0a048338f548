"""The trials, and the files of predictions, that may be members."""

from collections.abc import Sequence

import pyarrow as pa

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import CROSS_VALIDATION, DEV, TRAIN, VALIDATION
from idiomsearch.data.files.predictions import read_predictions
from idiomsearch.errors import InputError, count_of, did_you_mean, some
from idiomsearch.evaluation.joined import file_system
from idiomsearch.evaluation.sets import Set
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.ensembles import Member
from idiomsearch.experiment.fold_sets import run_name, whole_runs
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import Trial, short_digest
from idiomsearch.storage import Location
from idiomsearch.upgrade import NAMED_SETS

Candidates = dict[Member, set[str]]
"""Each has the names by which the `members` setting may select it."""


def is_file(path: str) -> bool:
    return (location := Location(path)).exists() and not location.is_dir()


def open_given(names: Sequence[str]) -> tuple[list[ExperimentFolder], list[str]]:
    """The experiments, of which the first name must be one, and the files of predictions."""
    if not names:
        raise InputError("An ensemble needs an experiment. Give at least one.")
    files = list(filter(is_file, names[1:]))
    return [ExperimentFolder.open(n) for n in names if n not in files], files


def member_of(trials: Sequence[Trial], manifest: Manifest) -> Member:
    """One complete trial, or one for each fold."""
    return Member(
        name=run_name(trials),
        trial_ids=tuple(trial.trial_id for trial in trials),
        digests=tuple(map(manifest.digest, trials)),
        config_id=trials[0].config_id,
        seed=trials[0].seed,
        dev_f1=None,
    )


def check_same_data(home: ExperimentFolder, other: ExperimentFolder) -> None:
    ours, theirs = home.manifest(), other.manifest()
    sets = (TRAIN, DEV, VALIDATION, CROSS_VALIDATION)
    differing = [name for name in sets if ours.checksums.get(name) != theirs.checksums.get(name)]
    if ours.space.data.setting != theirs.space.data.setting:
        cause = f"it is {theirs.space.data.setting}, and {home.root} is {ours.space.data.setting}"
    elif differing:
        cause = f"its {' and '.join(differing)} data is not that of {home.root}"
    else:
        return
    raise InputError(f"{other.root}: {cause}. Combine experiments on the same data only.")


def check_same_code(home: Systems, members: Sequence[Member]) -> None:
    """`--code` gives one version of a head or feature, so no ensemble could predict with two."""
    first: dict[str, tuple[str, str]] = {}
    for member in members:
        for part in (part for trial in home.trials_of(member) for part in trial.code):
            checksum, other = first.setdefault(part.name, (part.checksum, member.name))
            if part.kind in ("head", "feature") and checksum != part.checksum:
                raise InputError(
                    f"{other} and {member.name} were trained with two versions of your {part.kind} "
                    f'"{part.name}". Name the members of one version with --member.'
                )


def trial_candidates(experiments: Sequence[ExperimentFolder], *, are_named: bool) -> Candidates:
    """In the order of launch. Those of later experiments are named `FOLDER:TRIAL`.

    Trials from before an edit of the user's code are left out, unless named or the only ones:
    they need the earlier code to predict.
    """
    folders, space = [each.root.name for each in experiments], experiments[0].manifest().space
    candidates = {}
    for number, (experiment, folder) in enumerate(zip(experiments, folders, strict=True)):
        if folder in folders[:number]:
            folder = f"{folder}~{number + 1}"
        prefixes = [f"{folder}:"] if number else ["", f"{folder}:"]
        place = str(experiment.root) if number else None
        manifest, runs = experiment.manifest(), whole_runs(experiment.trials(), space)
        current = [run for run in runs if not run.trials[0].has_earlier_code(manifest.space)]
        for run in current if current and not are_named else runs:
            own = {"name": prefixes[0] + run.name, "experiment": place}
            member = member_of(run.trials, manifest).model_copy(update=own)
            names = [run.name, member.config_id, *run.trial_ids]
            candidates[member] = {member.config_id, *(p + name for p in prefixes for name in names)}
    if not candidates:
        lack = "trial is complete"
        lack = "configuration is complete on every fold" if space.data.folds else lack
        raise InputError(
            f"{experiments[0].root}: no {lack}, so there is nothing to build an ensemble from. "
            'See why with "idiomsearch status", and run the search again with more --trials.'
        )
    return candidates


def file_candidates(
    home: Systems, select: Set, paths: Sequence[str], reading: DataSettings
) -> Candidates:
    """Each has its file's name, and answers to the paths as given. `home` gets their copies."""
    candidates: Candidates = {}
    for file in dict.fromkeys(map(Location, paths)):
        name = file.name
        if any(member.name == name for member in candidates):
            name += f"~{len(candidates) + 1}"
        read = read_predictions(file, reading)
        system = file_system(name, read, home.sets, home.space.data.setting)
        if select.name not in system.sets:
            raise InputError(
                f"{file}: it can't be a member, as it has no prediction for some rows of "
                f"{select.name}, on which members are chosen. Add them, and a column named split. "
                "Predict a training row by a model that didn't train on its expression."
            )
        if lost := next((note for note in system.notes if note.kind == "not_found"), None):
            raise InputError(
                f"{file}: it can't be a member, as {count_of(int(lost.facts['count']), 'row')} of "
                f"{lost.set} are not_found. Give each of them a label or a probability."
            )
        given = [system.probabilities(on) for on in system.sets.values()]
        table = pa.concat_tables(on.rows.select(["split", "id"]) for on in system.sets.values())
        table = table.append_column("idiomatic_probability", given)
        copy = f"outside/{short_digest(repr(table.to_pydict()))}.parquet"
        home.files[copy] = table.replace_schema_metadata(NAMED_SETS)
        member = Member(name=name, trial_ids=(), config_id="", seed=0, dev_f1=None, file=copy)
        candidates[member] = {name, *(path for path in paths if Location(path) == file)}
    return candidates


def pick_named(
    home: ExperimentFolder, candidates: Candidates, names: Sequence[str]
) -> list[Member]:
    """The candidates with these trial or configuration IDs; all of them if there are no names."""
    known, own = set().union(*candidates.values()), [member.name for member in candidates]
    for name in (name for name in names if name not in known):
        status = {trial.trial_id: trial.status for trial in home.trials()}.get(name, "complete")
        if status != "complete":
            raise InputError(
                f"Member {name}: this trial is {status}. Name a complete one instead: {some(own)}."
            )
        raise InputError(
            f'Member "{name}": no complete trial or configuration has that name. '
            + did_you_mean(name, own)
        )
    return [member for member, aliases in candidates.items() if not names or aliases & {*names}]
