"""Real experiments of tiny models, made without Ray."""

from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.examples import checksums
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.ner.tagger import with_entities
from idiomsearch.training.loop import train
from tests import tiny
from tests.data.helpers import load_data


def run_experiment(root, data, trials, *, tagger=None, **data_settings):
    """`trials` are the arguments of `tiny.make_job`. One that collapses is reseeded."""
    space = {
        "data": data_settings,
        "ner": {"tagger": tagger},
        "search": {"collapse_threshold": 0, "hopeless_epochs": None},
    }
    experiment, resolved = ExperimentFolder(root), SearchSpace.model_validate(space)
    examples = load_data(str(data), resolved.data)
    if tagger:
        examples = with_entities(examples, Backbone.pin(tagger))
    names = {parameters["backbone"] for parameters in trials} | {tagger} - {None}
    revisions = {name: Backbone.pin(name).revision for name in names}
    experiment.write_examples(examples)
    experiment.write_manifest(
        Manifest(space=resolved, proposals=1, checksums=checksums(examples), revisions=revisions)
    )
    for number, parameters in enumerate(trials):
        for seed in range(4):
            job = tiny.make_job(
                root, trial_id=f"t{number:04d}", seed=seed, space=space, **parameters
            )
            *_, outcome = train(job, examples)
            if outcome.status == "complete":
                break
        assert outcome.status == "complete", (parameters, outcome.reason)
        job.predictions_file.copy_to(experiment.predictions_file(job.trial.trial_id))
        experiment.write_trial(job.trial.model_copy(update={"outcome": outcome}))
    return experiment


def add_ensemble(experiment, name="default", *lenders, **settings):
    settings = {"method": "mean", "top_members": 10, "estimate_folds": 2} | settings
    return build_ensemble([experiment, *lenders], EnsembleSettings(**settings), name)
