"""An ensemble carried over to members that were trained again."""

from collections.abc import Mapping

from idiomsearch.data.examples import DEV, labels_of
from idiomsearch.ensemble.candidates import Candidate, check_same_data, member_name, scored_splits
from idiomsearch.ensemble.outside import FileCandidate
from idiomsearch.ensemble.rules import make_rules
from idiomsearch.ensemble.store import score_and_store
from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import EnsembleRecord, Member, member_experiment
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.metrics import macro_f1


def transfer_ensemble(
    record: EnsembleRecord, target: ExperimentFolder, trial_ids: Mapping[str, str]
) -> EnsembleRecord:
    """Store in `target`, under the same name, the same combiner and weights over other trials.

    `trial_ids` maps a member's trial to the complete trial of `target` that replaces it. A
    borrowed trial's key is `f"{member.experiment}:{trial_id}"`. A member left out stays as it
    is, which makes sense only in its own experiment. Rule tables, predictions and scores come from
    the target's data. Nothing is selected again, so there is no estimate: the first caveat quotes
    the original's.
    """
    examples, setting = target.examples(), target.manifest().space.data.setting
    splits = scored_splits(examples)
    successors = {member.name: _successor(member, target, trial_ids) for member in record.members}
    if len({candidate.name for candidate in successors.values()}) < len(successors):
        raise InputError(f"{target.root}: two members can't be replaced by the same trial.")
    members = []
    for member in record.members:
        new, f1 = successors[member.name], member.dev_f1 if DEV in splits else None
        if DEV in splits and (dev := new.probabilities({DEV: splits[DEV]})):
            f1 = macro_f1(splits[DEV]["label"], labels_of(dev[DEV]))
        members.append(new.as_member(target, f1))
    combiners = {
        language: combiner.model_copy(
            update={"weights": {successors[n].name: w for n, w in combiner.weights.items()}}
        )
        for language, combiner in record.combiners.items()
    }
    changes = {
        "setting": setting,
        "warning": "",
        "hold_out_dev": target.manifest().space.data.hold_out_dev,
        "reason": "It was chosen before the members were trained again.",
        "members": tuple(members),
        "combiners": combiners,
        "rules": make_rules(record.rules.applied, examples, setting),
        "rule_effects": (),
        "baselines": (),
        "comparison": (),
        "retrained": True,
        "caveats": (_origin(record) if DEV in splits else _without_dev(record),),
    }
    draft = record.model_copy(update=changes)
    return score_and_store(target, examples, draft, list(successors.values()), None)


def _successor(member: Member, target: ExperimentFolder, keys: Mapping[str, str]) -> Candidate:
    if member.file:
        return FileCandidate.of_member(target, member)
    prefix = f"{member.experiment}:" if member.experiment else ""
    replaced = {old: keys[prefix + old] for old in member.trial_ids if prefix + old in keys}
    if member.experiment and 0 < len(replaced) < len(member.trial_ids):
        raise InputError(f"{target.root}: replace all the folds of member {member.name}, or none.")
    source = target if replaced else member_experiment(target, member)
    check_same_data(target, source)
    complete = {trial.trial_id: trial for trial in source.trials() if trial.status == "complete"}
    trials = {}
    for old in member.trial_ids:
        trial = complete.get(replaced.get(old, old))
        if trial is None or (old not in replaced and trial.config_id != member.config_id):
            raise InputError(
                f"{source.root}: no complete trial stands for {old} of member {member.name}. "
                "Train it again, or build an ensemble without it."
            )
        trials[trial.trial_id] = trial
    kept = tuple(trials.values())
    return Candidate(member_name(kept) if source is target else member.name, source, kept)


def _origin(record: EnsembleRecord) -> str:
    if record.retrained and record.scores.fitted:  # a final model's says that it has no dev
        return record.caveats[0]
    estimated = record.scores.estimated
    return (
        "Members were trained again after the ensemble was chosen and fitted, so it has no "
        "estimate of its own"
        + (f" (the original's was {estimated.f1:.3f})" if estimated else "")
        + ". If this dev is the one that chose the members, its score is too high."
    )


def _without_dev(record: EnsembleRecord) -> str:
    if record.retrained and record.scores.fitted is None:
        return record.caveats[0]
    said = "It was trained on all the data, so it has no dev and no estimate of its own."
    kind, score = "estimate", record.scores.estimated
    if record.quote == "holdout":
        kind, score = "hold-out score", record.scores.holdout
    if score is None:
        return f"{said} Quote the original search's score, and say that it is the original's."
    interval = "" if score.low is None else f" [{score.low:.3f}, {score.high:.3f}]"
    return (
        f"{said} Quote the original ensemble's {kind}, and say that it is the original's: "
        f"macro F1 {score.f1:.3f}{interval}."
    )
