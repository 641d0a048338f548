"""The search space: what to try, and how."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
)

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.data import DataSettings
from idiomsearch.config.domain import Domain, Value
from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.config.feature_columns import with_lists_joined
from idiomsearch.config.ner import NerSettings
from idiomsearch.config.parts import Part
from idiomsearch.config.resources import ResourceSettings
from idiomsearch.config.search import EXPERIMENT, SearchSettings, Seed
from idiomsearch.config.section import Section

Point = dict[str, Value]
"""A value for each searched dimension. A variant's own dimensions are named `variant.parameter`."""

PARAMETER_TYPES: dict[str, TypeAdapter[Any]] = {
    "seed": TypeAdapter(Seed),
    **{
        name: TypeAdapter(cast(Any, Annotated[field.annotation, Field(), *field.metadata]))
        for name, field in Configuration.model_fields.items()
    },
}
_OWN_TYPES: dict[type, TypeAdapter[Any]] = {
    kind: TypeAdapter(FiniteFloat if kind is float else kind) for kind in (bool, int, float, str)
}
_DEFAULTS: Point = Configuration().model_dump()
_MODELS = {"backbone", "relatedness"}


def _typed(domains: dict[str, Domain], info: ValidationInfo) -> dict[str, Domain]:
    """Each domain in its parameter's type, so that `rdrop: {low: 0, high: 2}` is a real range."""
    types, typed = parameter_types(info.data.get("code", ())), dict(domains)
    for name, domain in domains.items():
        with suppress(KeyError, ValidationError):  # `checks` reports it, with its line
            values = tuple(map(types[name].validate_python, domain.landmarks))
            when = {
                other: tuple(map(types[other].validate_python, allowed))
                for other, allowed in domain.when.items()
            }
            own = {"choices": values} if domain.choices else {"low": values[0], "high": values[1]}
            typed[name] = domain.model_copy(update={**own, "when": when})
    return typed


_Domains = Annotated[dict[str, Domain], BeforeValidator(with_lists_joined), AfterValidator(_typed)]


class SearchSpace(Section):
    """A whole search-space file."""

    description: str = ""
    """One line that `idiomsearch spaces` shows."""

    code: tuple[Part, ...] = ()
    """What `--code` has given. It is filled in for you, and never makes anything run."""

    parameters: _Domains = Field(default_factory=dict)
    """The hyperparameters to fix or search, and `seed`."""

    variants: dict[str, _Domains] = Field(default_factory=dict)
    """Named sets of parameters that go together. The search chooses one, over `parameters`."""

    data: DataSettings = DataSettings()
    ner: NerSettings = NerSettings()
    search: SearchSettings = SearchSettings()
    resources: ResourceSettings = ResourceSettings()
    ensemble: EnsembleSettings = EnsembleSettings()

    def walk(self, options: Callable[[str, Domain], Iterable[Value]]) -> Iterator[Point]:
        """Every point reached when each dimension that applies takes each of `options(...)`.

        A sampler passes one option for a dimension, and a grid passes all of them.
        """

        def descend(rest: list[tuple[str, str, Domain]], chosen: Point) -> Iterator[Point]:
            if not rest:
                yield {}
                return
            (name, dimension, domain), *later = rest
            if not domain.applies(chosen):
                yield from descend(later, chosen)
            elif domain.is_fixed:
                yield from descend(later, chosen | {name: domain.landmarks[0]})
            else:
                for value in options(dimension, domain):
                    for point in descend(later, chosen | {name: value}):
                        yield {dimension: value} | point

        if not self.variants:
            yield from descend(self._dimensions(None), self._defaults)
            return
        for variant in options("variant", Domain(choices=tuple(self.variants))):
            for point in descend(self._dimensions(str(variant)), self._defaults):
                yield {"variant": variant} | point

    def resolve(self, point: Point) -> tuple[Configuration, tuple[int, ...]]:
        """The configuration at a point, and the seeds to train it on."""
        chosen = self._defaults
        variant = str(point["variant"]) if self.variants else None
        for name, dimension, domain in self._dimensions(variant):
            if domain.applies(chosen):
                chosen[name] = point.get(dimension, domain.landmarks[0])
        seed = chosen.pop("seed", None)
        seeds = (seed,) if isinstance(seed, int) else self.search.seeds
        return Configuration.model_validate(chosen), seeds

    def locate(self, configuration: Configuration, seed: int, hint: Point) -> Point | None:
        """The point that gives this configuration, or None if it lies outside the space.

        Where several points do, as when the head ignores a parameter, `hint` decides.
        """
        have = self._defaults | configuration.values | {"seed": seed}

        def options(dimension: str, domain: Domain) -> Iterable[Value]:
            if dimension == "variant":
                return sorted(self.variants, key=lambda variant: variant != hint.get("variant"))
            name = dimension.rpartition(".")[2]
            values = [hint.get(dimension, have[name]), have[name], *domain.landmarks]
            fitting = (v for v in values if domain.holds(v) and _is_same_model(have, name, v))
            return itertools.islice(fitting, 1)

        wanted = configuration.config_id
        return next((p for p in self.walk(options) if self.resolve(p)[0].config_id == wanted), None)

    def fixing(self, entry: Mapping[str, Value]) -> "SearchSpace":
        """The space of an entry of `try_first`: its values are fixed, and the rest is as here."""
        values = {name: value for name, value in entry.items() if name != "variant"}
        suited = [
            variant
            for variant, own in self.variants.items()
            if entry.get("variant") == variant
            or (
                "variant" not in entry and all(own[n].holds(values[n]) for n in own.keys() & values)
            )
        ]
        document = self.model_dump(exclude_defaults=True, exclude={"search": {"try_first"}})
        document["parameters"] = document.get("parameters", {}) | values
        document["variants"] = {
            variant: {n: d for n, d in document["variants"][variant].items() if n not in values}
            for variant in suited or self.variants
        }
        if "seed" in values:
            document.get("search", {}).pop("seeds", None)
        return SearchSpace.model_validate(document)

    def with_try_first(self) -> list["SearchSpace"]:
        """This space and that of each entry of `try_first`: all that a search may train."""
        return [self, *(self.fixing(e) for e in self.search.try_first if EXPERIMENT not in e)]

    def corners(self, *names: str) -> Iterator[Point]:
        """The points that show every extreme combination of these parameters, to check them."""
        conditions = {name for domain in self.domains() for name in domain.when}
        varied = conditions.union(names)
        return self.walk(
            lambda dimension, domain: (
                domain.landmarks
                if dimension == "variant" or dimension.rpartition(".")[2] in varied
                else domain.landmarks[:1]
            )
        )

    def frozen_depths(self, like: Configuration, layers: int) -> set[int]:
        """How many of a backbone's `layers` are frozen where it reads the same text as here."""
        same = "backbone", "ner_stage", "input_form", "markers", "precision"
        corners = self.corners("head", "keep_layers", "train_layers", *same)
        return {
            (each.keep_layers or layers) - each.train_layers
            for each in (self.resolve(point)[0] for point in corners)
            if each.train_layers is not None and all(each.value(n) == like.value(n) for n in same)
        }

    def domains(self, name: str | None = None) -> list[Domain]:
        """The domains written for one parameter, or for all, variants included."""
        return [
            domain
            for domains in (self.parameters, *self.variants.values())
            for parameter, domain in domains.items()
            if name in (None, parameter)
        ]

    @property
    def searched(self) -> list[str]:
        """The parameters that can differ between two of its points."""
        return [
            name
            for name in self._defaults
            if any(name in domains for domains in self.variants.values())
            or any(not domain.is_fixed or domain.when for domain in self.domains(name))
        ]

    @property
    def feature_columns(self) -> list[str]:
        """The data's numeric columns that any configuration reads."""
        return sorted(self._named_by("feature_columns"))

    @property
    def parts_in_use(self) -> list[Part]:
        """The user's own parts that its trials may need."""
        named = self._named_by("head") | self._named_by("loss") | self._named_by("own_features")
        return [part for part in self.code if part.name in {*named, self.search.objective}]

    def with_models_renamed(self, rename: Callable[[str], str]) -> "SearchSpace":
        """The same space, with `rename` applied to every model that it names."""

        def renamed(value: Value) -> Value:
            return rename(value) if isinstance(value, str) else value

        document = self.model_dump()
        document["ner"]["tagger"] = self.ner.tagger and rename(self.ner.tagger)
        for domains in (document["parameters"], *document["variants"].values()):
            for name, domain in domains.items():
                if name in _MODELS:
                    domain["choices"] = list(map(renamed, domain["choices"]))
                for key in _MODELS & domain["when"].keys():
                    domain["when"][key] = list(map(renamed, domain["when"][key]))
        for entry in document["search"]["try_first"]:
            entry |= {key: renamed(entry[key]) for key in _MODELS & entry.keys()}
        return SearchSpace.model_validate(document)

    def _named_by(self, parameter: str) -> set[str]:
        domains = (d for space in self.with_try_first() for d in space.domains(parameter))
        values = (str(value) for domain in domains for value in domain.landmarks if value)
        return {name for value in values for name in value.split(", ")}

    @property
    def _defaults(self) -> Point:
        return _DEFAULTS | {name: v for part in self.code for name, v in part.defaults.items()}

    def _dimensions(self, variant: str | None) -> list[tuple[str, str, Domain]]:
        """Parameter, dimension and domain, in an order that the file's own doesn't affect."""
        own = self.variants[variant] if variant is not None else {}
        merged = sorted((self.parameters | own).items(), key=lambda kv: (bool(kv[1].when), kv[0]))
        return [(name, f"{variant}.{name}" if name in own else name, d) for name, d in merged]


def parameter_types(code: Iterable[Part]) -> dict[str, TypeAdapter[Any]]:
    """Those of the built-in parameters, and of the user's, whose defaults give them their types."""
    own = {name: _OWN_TYPES[type(v)] for part in code for name, v in part.defaults.items()}
    return PARAMETER_TYPES | own


def _is_same_model(values: Point, name: str, value: Value) -> bool:
    """Whether a configuration and seed stay what they are if this parameter takes this value."""
    if values[name] == value or name == "seed":
        return values[name] == value
    before = {key: v for key, v in values.items() if key != "seed"}
    try:
        changed = Configuration.model_validate(before | {name: value})
    except ValidationError:
        return False
    return changed.config_id == Configuration.model_validate(before).config_id
