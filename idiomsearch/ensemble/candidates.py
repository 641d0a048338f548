"""The trials that may be members, and their stored predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idiomsearch.data.examples import DEV, TRAIN
from idiomsearch.errors import InputError, did_you_mean, some
from idiomsearch.experiment.ensembles import Member
from idiomsearch.experiment.fold_sets import fold_sets
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial, joined


@dataclass(frozen=True)
class Candidate:
    """One complete trial, or with cross-validation one for each fold."""

    name: str
    experiment: ExperimentFolder
    trials: tuple[Trial, ...]
    aliases: frozenset[str] = frozenset()
    """The names by which the `members` setting may select it."""

    def probabilities(self, splits: Mapping[str, pa.Table]) -> dict[str, NDArray[np.float32]]:
        """By split, a probability for each example. A split with a row missing is left out."""
        tables = [self.experiment.predictions([trial.trial_id]) for trial in self.trials]
        covered = {}
        for split, examples in splits.items():
            by_trial = np.array(
                [joined(t, "idiomatic_probability", split, examples).to_numpy() for t in tables],
                np.float64,
            )
            known = np.isfinite(by_trial)
            # A dev row is scored by its own fold's trial, any other row by all of them.
            if (known.any(axis=0) if split == DEV else known).all():
                mean = np.where(known, by_trial, 0).sum(axis=0) / known.sum(axis=0)
                covered[split] = mean.astype(np.float32)
        return covered

    def as_member(self, home: ExperimentFolder, dev_f1: float | None) -> Member:
        """Its record in an ensemble that `home` stores."""
        return Member(
            name=self.name,
            trial_ids=tuple(trial.trial_id for trial in self.trials),
            experiment=None if self.experiment is home else str(self.experiment.root),
            config_id=self.trials[0].config_id,
            seed=self.trials[0].seed,
            dev_f1=dev_f1,
        )

    def dev_probabilities(self, dev: pa.Table) -> NDArray[np.float32] | None:
        """None if its stored predictions are damaged."""
        return self.probabilities({DEV: dev}).get(DEV)


def scored_splits(examples: pa.Table) -> dict[str, pa.Table]:
    """Every split but the training one."""
    names = [name for name in examples["split"].unique().to_pylist() if name != TRAIN]
    return {name: examples.filter(pc.field("split") == name) for name in names}


def check_same_data(home: ExperimentFolder, other: ExperimentFolder) -> None:
    ours, theirs = home.manifest(), other.manifest()
    differing = [s for s in (TRAIN, DEV) if ours.checksums.get(s) != theirs.checksums.get(s)]
    if ours.space.data.setting != theirs.space.data.setting:
        cause = f"it is {theirs.space.data.setting}, and {home.root} is {ours.space.data.setting}"
    elif differing:
        cause = f"its {' and '.join(differing)} data is not that of {home.root}"
    else:
        return
    raise InputError(f"{other.root}: {cause}. Combine experiments on the same data only.")


def find_candidates(experiments: Sequence[ExperimentFolder], dev: pa.Table) -> list[Candidate]:
    """Every candidate, in the order of launch. Other experiments' are named `FOLDER:TRIAL`."""
    folds = set(dev["fold"].drop_null().to_pylist())
    folders = [experiment.root.name for experiment in experiments]
    candidates = []
    for number, (experiment, folder) in enumerate(zip(experiments, folders, strict=True)):
        if folder in folders[:number]:
            folder = f"{folder}~{number + 1}"
        prefixes = [f"{folder}:"] if number else ["", f"{folder}:"]
        for fold_set in fold_sets(experiment.trials()):
            trials, earlier_ids = fold_set.trials, fold_set.trial_ids
            if not fold_set.covers(folds):
                continue
            names = [member_name(trials), trials[0].config_id, *earlier_ids]
            aliases = {prefix + name for prefix in prefixes for name in names}
            aliases.add(trials[0].config_id)
            candidates.append(
                Candidate(prefixes[0] + names[0], experiment, trials, frozenset(aliases))
            )
    if not candidates:
        lack = "no configuration is complete on every fold" if folds else "no trial is complete"
        raise InputError(
            f"{experiments[0].root}: {lack}, so there is nothing to build an ensemble from. "
            'See why with "idiomsearch status", and run the search again with more --trials.'
        )
    return candidates


def pick_named(candidates: list[Candidate], names: Sequence[str]) -> list[Candidate]:
    """The candidates with these trial or configuration IDs; all of them if there are no names."""
    known = {alias for candidate in candidates for alias in candidate.aliases}
    for name in names:
        if name not in known:
            statuses = {t.trial_id: t.status for t in candidates[0].experiment.trials()}
            status = statuses.get(name, "complete")
            if status != "complete" and candidates[0].name.count(":") == 0:
                raise InputError(
                    f"Member {name}: this trial is {status}. Name a complete one instead: "
                    f"{some([candidate.name for candidate in candidates])}."
                )
            hint = did_you_mean(name, [candidate.name for candidate in candidates])
            raise InputError(
                f'Member "{name}": no complete trial or configuration has that name. {hint}'
            )
    return [c for c in candidates if not names or c.aliases.intersection(names)]


def member_name(trials: Sequence[Trial]) -> str:
    """A trial's ID; for a set of folds, the first's and how many more there are: `t0004+2`."""
    return trials[0].trial_id + (f"+{len(trials) - 1}" if len(trials) > 1 else "")
