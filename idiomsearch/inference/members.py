"""Runs an ensemble's members on examples."""

import copy
import functools
import sys
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from idiomsearch import upgrade
from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.data.numbers import relatedness_column, with_column
from idiomsearch.errors import IdiomSearchError
from idiomsearch.experiment.records import serving_steps
from idiomsearch.inference.memory import KeptModels
from idiomsearch.inference.spec import Relatedness, Spec, TrialModel
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.ner.tagger import with_entities
from idiomsearch.models.relatedness import cosines, vectors_of
from idiomsearch.models.standardising import Standardiser
from idiomsearch.models.tokens import Recipe
from idiomsearch.storage import Location

_ONE_THREAD = threading.Lock()  # an encoder holds a batch's frozen output while it runs


@dataclass
class _Frozen:
    """The latest output of frozen layers. Later members read it, or go on from it."""

    stack: str = ""
    layers: int = 0
    output: list[NDArray[Any]] | None = None


class Members:
    def __init__(self, spec: Spec, code: Code = NO_CODE) -> None:
        self._spec, self._code = spec, code
        self._pinned = {model: model.pin() for model in spec.pretrained}
        self._statistics = {
            related: Standardiser.read(Location(related.statistics))
            for related in dict.fromkeys(t.relatedness for t in spec.trials if t.relatedness)
        }
        self._recipe = functools.cache(Recipe.of)
        # By backbone first, since a process keeps only a few of them loaded.
        self._trials = sorted(spec.trials, key=lambda t: (self._stack(t), _frozen_height(t)))
        self._sharers = Counter(self._stack(t) for t in self._trials if _frozen_height(t))
        self._taggers = [self._tagger(trial) for trial in self._trials]
        self._models = KeptModels(spec, code)

    def probabilities(
        self, examples: pa.Table, progress: Callable[[float], None]
    ) -> dict[str, NDArray[np.float32]]:
        """By member, for each example; NaN on rows where the ensemble doesn't read that member.

        A member of several folds gives their mean, but on a row that has a `fold`, that fold's.
        `progress` is told how many rows' worth of work each step did.
        """
        languages = examples["language"].to_pylist()
        combiners = [self._spec.ensemble.combiner_for(code) for code in languages]
        folds = examples["fold"].fill_null(-1).to_numpy()
        tagged = {each: self._tagged(examples, each) for each in set(self._taggers) if each}
        related = {each: self._related(examples, each) for each in self._statistics}
        shares = Counter(trial.member for trial in self._trials)
        totals = {name: np.zeros(len(examples)) for name in shares}
        counts = {name: np.zeros(len(examples)) for name in shares}
        encoded: dict[object, Inputs] = {}
        frozen = _Frozen()
        for trial, tagger in zip(self._trials, self._taggers, strict=True):
            backbone, configuration = self._pinned[trial.backbone], trial.configuration
            read = np.array([trial.member in combiner.weights for combiner in combiners])
            if shares[trial.member] > 1:
                read &= (folds < 0) | (folds == trial.fold)
            steps = np.array(serving_steps(trial.checkpoints, languages))
            recipe = self._recipe(configuration, backbone)
            own = configuration.own_features and configuration  # they may have parameters
            features = configuration.features, configuration.columns, own
            key = backbone, recipe, features, tagger, trial.relatedness
            for step in np.unique(steps[read]).tolist():
                if key not in encoded:
                    table = tagged[tagger] if tagger else examples
                    if trial.relatedness and (name := configuration.relatedness):
                        column = related[trial.relatedness]
                        table = with_column(table, relatedness_column(name), column)
                    encoded[key] = Inputs.of(
                        table, backbone, configuration, cache=False, code=self._code
                    )
                rows = np.flatnonzero(read & (steps == step))
                score = functools.partial(self._score, trial, step, encoded[key], rows, frozen)
                work = f"Member {trial.member}"
                with _ONE_THREAD:
                    totals[trial.member][rows] += self._models.within_memory(work, score)
            counts[trial.member] += read
            progress(len(examples) / len(self._trials))
        with np.errstate(invalid="ignore"):
            return {name: (totals[name] / counts[name]).astype(np.float32) for name in shares}

    def _stack(self, trial: TrialModel) -> str:
        """The same for trials in which each frozen layer gives the same output."""
        configuration = trial.configuration
        recipe = self._recipe(configuration, self._pinned[trial.backbone])
        precision = configuration.precision, bool(configuration.lora_rank)
        return repr((trial.backbone.revision, recipe, precision))

    def _tagger(self, trial: TrialModel) -> Backbone | None:
        """As it tagged the trial's training rows. Only for a few must the weights be asked."""
        tagger = self._pinned[trial.tagger] if trial.tagger else None
        if tagger and (tagger.misreads_token_types or tagger.has_adapter):
            weights = self._spec.read_weights(trial, min(trial.weights))
            tagger = upgrade.as_it_was_run(tagger, upgrade.weights_format(weights))
        return tagger

    def _tagged(self, examples: pa.Table, tagger: Backbone) -> pa.Table:
        gpus = int(self._models.device.is_gpu)
        return self._models.within_memory(
            "The tagger", lambda: with_entities(examples, tagger, cache=False, gpus=gpus)
        )

    def _related(self, examples: pa.Table, relatedness: Relatedness) -> pa.Array:
        statistics, gpus = self._statistics[relatedness], int(self._models.device.is_gpu)
        encoder = upgrade.as_it_was_run(self._pinned[relatedness.encoder], statistics.format)
        chunks = self._models.within_memory(
            "Relatedness", lambda: list(vectors_of(examples, encoder, cache=False, gpus=gpus))
        )
        return cosines(chunks, examples, statistics)

    def _score(
        self, trial: TrialModel, step: int, inputs: Inputs, rows: NDArray[np.intp], frozen: _Frozen
    ) -> NDArray[np.float32]:
        """One checkpoint's probabilities."""
        model = self._models.get(self._pinned[trial.backbone], trial, step)
        inputs, stack, layers = copy.copy(inputs), self._stack(trial), model.encoder.frozen_layers
        if (frozen.stack, frozen.layers) != (stack, layers):
            if frozen.stack != stack or frozen.layers > layers:
                frozen.output = None
            inputs.frozen, done = frozen.output, frozen.layers if frozen.output else 0
            frozen.output = model.frozen_output(inputs, done) if self._sharers[stack] > 1 else None
            frozen.stack, frozen.layers = stack, layers
        inputs.frozen = frozen.output
        probabilities = model.probabilities(inputs, rows)
        if np.isnan(probabilities).any():
            raise IdiomSearchError(
                f"{trial.weights[step]}: in {model.device.precision}, member {trial.member} gives "
                "no number for some rows. Build an ensemble without it."
            )
        return probabilities


def _frozen_height(trial: TrialModel) -> int:
    """Orders trials by their number of frozen layers. A whole backbone counts as the tallest."""
    kept, trained = trial.configuration.keep_layers, trial.configuration.train_layers
    return 0 if trained is None else (kept or sys.maxsize) - trained
