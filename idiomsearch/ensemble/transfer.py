"""An ensemble carried over to members that were trained again."""

from collections.abc import Mapping

from idiomsearch.ensemble.candidates import check_same_data, member_of
from idiomsearch.ensemble.judging import store
from idiomsearch.ensemble.rules import make_rules
from idiomsearch.errors import InputError
from idiomsearch.evaluation.scoring import score
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.caveats import caveat
from idiomsearch.experiment.ensembles import ESTIMATED, EnsembleRecord, Member, trials_of
from idiomsearch.experiment.folder import ExperimentFolder


def transfer_ensemble(
    record: EnsembleRecord, target: ExperimentFolder, trial_ids: Mapping[str, str]
) -> EnsembleRecord:
    """Store in `target`, under the same name, the same combiner and weights over other trials.

    `trial_ids` maps one of `Member.keys` to the complete trial of `target` that replaces it. Any
    other member stays as it is. Rule tables, predictions and scores come from the target's data.
    Nothing is selected again, so there is no estimate: a caveat quotes the original's score.
    """
    home = Systems(target)
    successors = {member.name: _successor(member, target, trial_ids) for member in record.members}
    if len({member.name for member in successors.values()}) < len(successors):
        raise InputError(f"{target.root}: two members can't be replaced by the same trial.")
    members = []
    for member in successors.values():
        found = home.select and score(home.of_member(member), home.select)
        members.append(member.model_copy(update={"dev_f1": found.f1 if found else None}))
    combiners = {}
    for language, combiner in record.combiners.items():
        weights = {successors[name].name: weight for name, weight in combiner.weights.items()}
        combiners[language] = combiner.model_copy(update={"weights": weights})
    notes = [note for note in record.notes if note.kind == "original"]
    if not record.retrained and record.quote and (quoted := record.scores[record.quote]):
        rows = f"{quoted.set}, estimated" if record.quote == ESTIMATED else quoted.set
        notes = [caveat("original", score=str(quoted), rows=rows)]
    changes = {
        "setting": home.space.data.setting,
        "reason": "It was chosen before the members were trained again.",
        "members": tuple(members),
        "combiners": combiners,
        "rules": make_rules(record.rules.applied, home.examples, home.space.data.setting),
        "comparison": (),
        "retrained": True,
        "notes": (caveat("retrained"), *notes),
    }
    return store(home, record.model_copy(update=changes))


def _successor(member: Member, target: ExperimentFolder, keys: Mapping[str, str]) -> Member:
    if member.file:
        return member
    replaced = {i: keys[k] for i, k in zip(member.trial_ids, member.keys, strict=True) if k in keys}
    if not replaced:
        check_same_data(target, trials_of(target, member)[0])
        return member
    trials = target.by_id()
    ids = dict.fromkeys(replaced.get(key, key) for key in member.trial_ids)
    return member_of([trials[key] for key in ids], target.manifest())
