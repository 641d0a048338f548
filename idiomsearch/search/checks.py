"""What is checked before a search writes anything or starts Ray. A dry run checks the same."""

import functools
from collections.abc import Callable

import pyarrow as pa

from idiomsearch.config.space import SearchSpace
from idiomsearch.data.corpora import load_corpora, read_corpora, with_tests
from idiomsearch.data.entities import read_corpus
from idiomsearch.data.examples import EXPOSURE_FILE, checksums
from idiomsearch.data.numbers import own_names, require_own_columns, with_own_columns
from idiomsearch.data.splits.roles import with_left_out
from idiomsearch.data.splits.sampling import sampled
from idiomsearch.errors import InputError
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.models.backbone import Backbone
from idiomsearch.outputs import check_output_folder
from idiomsearch.search.auto.overrides import is_written_by_auto
from idiomsearch.search.auto.planning import widen_space, write_space
from idiomsearch.search.budget.forecast import Allowance, Forecast, within_budget
from idiomsearch.search.budget.hardware import find_hardware
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.backbones import (
    Known,
    check_models,
    configurations,
    match_moved_models,
    pin_models,
)
from idiomsearch.search.preflight.compatibility import check_compatible
from idiomsearch.search.preflight.trained_backbones import report_exposure

BEGUN = ".begun"
"""Until the manifest is written, this file shows that the others are ours, and not the user's."""
_BEFORE_THE_MANIFEST = {"examples.parquet", "backbones", EXPOSURE_FILE}


def check_search(
    space: SearchSpace,
    experiment: ExperimentFolder,
    options: RunOptions,
    find_models: Callable[[SearchSpace, Known], dict[str, Backbone]] = pin_models,
) -> tuple[SearchSpace, pa.Table, dict[str, Backbone], Forecast | None]:
    """Raise an InputError if the search can't be run. A forecast comes with a budget to spend.

    The space comes back as `auto` has written it, and with any sample that its budget calls for.
    """
    options.check_executor(space.resources)
    options.code.require(space.parts_in_use)
    known: Known = {}
    if experiment.exists():
        space, known = match_moved_models(space, experiment.manifest(), experiment.root)
    columns = space.feature_columns
    hardware = functools.cache(lambda: find_hardware(space.resources, options))
    if options.stored_examples:
        examples = with_tests(experiment.examples(), space.data, columns, options.tests)
    elif not options.auto:
        examples = load_corpora(space.data, options.tables, columns, options.tests)
    else:
        _check_new_folder(experiment)
        corpora = read_corpora(space.data, options.tables, columns, options.tests)
        space, examples = write_space(space, corpora, hardware(), options, find_models)
    space = space.model_copy(update={"data": with_left_out(space.data, examples)})
    widens = options.revise and options.given & {"budget", "variant"} == {"budget"}
    if widens and space.search.budget and is_written_by_auto(space):
        space = widen_space(space, examples, hardware(), options)
    stored = check_experiment(experiment, space, examples, revise=options.revise)
    if stored and stored.refit_of:
        raise InputError(
            f"{experiment.root}: it holds a refit. Go on with the same refit command, or give "
            "another --out."
        )
    require_own_columns(examples, columns)
    staged = {c.backbone for c in configurations(space) if c.ner_stage}
    if options.stored_examples and stored:
        staged -= stored.ner_stages.keys()
    if staged:
        _check_ner_files(space, stored)
    models, forecast = find_models(space, known), None
    if space.search.budget and stored is None and not options.auto:
        space = within_budget(space, Forecast(space, examples, models, hardware()), options)
        examples = sampled(examples, space.data)
    if space.search.budget and options.goes_on:
        forecast = Forecast(space, examples, models, hardware())
        forecast.seconds(configurations(space))  # the machine is timed before trials run on it
        if stored and (allowance := Allowance(space, forecast, options)).until(
            1
        ) < forecast.seconds([]):
            raise allowance.refusal([], 1)
    if stored is None or options.revise:
        check_models(space, models, examples)
    if stored is None or options.revise or options.tests or not options.stored_examples:
        inherited = Exposure.joined([Exposure.read(experiment.root), *options.inherited])
        report_exposure(examples, space.data.setting, models, inherited)
    if space.parts_in_use:
        from idiomsearch.search.preflight.rehearsal import rehearse  # it imports torch

        rehearse(space, models, examples, options.code)
    return space, examples, models, forecast


def check_experiment(
    experiment: ExperimentFolder, space: SearchSpace, examples: pa.Table, *, revise: bool = False
) -> Manifest | None:
    """Refuse a folder that holds something else. Returns the stored manifest, if it has one."""
    if experiment.exists():
        stored = experiment.manifest()
        check_compatible(experiment, stored, space, checksums(examples), revise=revise)
        if own_names(examples.column_names) and (experiment.root / "examples.parquet").exists():
            with_own_columns(experiment.examples(), examples)
        return stored
    _check_new_folder(experiment)
    return None


def _check_new_folder(experiment: ExperimentFolder) -> None:
    check_output_folder(experiment.root)
    ours = _BEFORE_THE_MANIFEST if (experiment.root / BEGUN).exists() else ()
    if {child.name for child in experiment.root.children()}.difference(ours, ["lease.json"]):
        raise InputError(
            f"{experiment.root}: it holds other files and is not an experiment. "
            "Give a new or empty folder as --out."
        )


def _check_ner_files(space: SearchSpace, stored: Manifest | None) -> None:
    if not space.ner.ner_train:
        raise InputError("ner_stage needs files to train on. Give them with --set ner_train=FILE.")
    corpus = read_corpus(space.ner.ner_train, space.ner.ner_dev)
    if stored and any(s.data_checksum != corpus.checksum for s in stored.ner_stages.values()):
        raise InputError(
            "The files of the NER stage have changed since the experiment began. "
            "Put the old ones back, or give another --out."
        )
