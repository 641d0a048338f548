"""The ways to combine members. Every `Combiner` in a module of this package is found here."""

import importlib
import pkgutil
from collections.abc import Collection, Mapping
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from idiomsearch.config.ensemble import EnsembleSettings, Method
from idiomsearch.ensemble.combiners.base import Combiner, Evidence, Shortlist
from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import FittedCombiner
from idiomsearch.experiment.records import ANY_LANGUAGE

_FOUND = {
    value.name: value
    for module in pkgutil.iter_modules(__path__, f"{__name__}.")
    for value in vars(importlib.import_module(module.name)).values()
    if isinstance(value, Combiner)
}
COMBINERS: dict[Method, Combiner] = {name: _FOUND[name] for name in get_args(Method)}
_FORMULAS = {kind: formula for c in COMBINERS.values() for kind, formula in c.formulas.items()}


def fit_combiners(
    evidence: Evidence, settings: EnsembleSettings, methods: Collection[Method] = COMBINERS
) -> dict[Method, dict[str, FittedCombiner]]:
    """Fit these combiners. The result is by combiner's name, then by language."""
    shortlist = Shortlist(evidence, settings)
    fitted = {name: COMBINERS[name].fit(shortlist) for name in methods}
    return {name: f if isinstance(f, dict) else {ANY_LANGUAGE: f} for name, f in fitted.items()}


def combine(
    combiners: Mapping[str, FittedCombiner],
    languages: ArrayLike,
    probabilities: Mapping[str, ArrayLike],
) -> NDArray[np.float32]:
    """Each row's probability before any rule, from the members' `probabilities`, by name.

    A row reads only the members that its language's combiner weighs, and no other row.
    """
    languages = np.asarray(languages)
    combined = np.empty(len(languages), dtype=np.float32)
    served = {language: languages == language for language in combiners}
    served[ANY_LANGUAGE] |= ~np.logical_or.reduce(list(served.values()))
    for language, rows in served.items():
        if (fitted := combiners[language]).kind not in _FORMULAS:
            raise InputError(f'The ensemble\'s kind "{fitted.kind}" is unknown. Build it again.')
        if rows.any():
            columns = [np.asarray(probabilities[name], np.float32)[rows] for name in fitted.weights]
            combined[rows] = _FORMULAS[fitted.kind](fitted, np.array(columns, dtype=np.float64))
    return combined
