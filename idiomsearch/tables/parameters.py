"""Hyperparameters as people read them."""

from collections.abc import Sequence

from idiomsearch.config.configuration import Configuration, parameter_names
from idiomsearch.config.domain import Value
from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.standings import differing
from idiomsearch.tables.table import Cell, Column, Number

_AS_IN_THE_TERMINAL = ".3g"


class Parameters:
    """The parameters that differ between an experiment's trials, and how to show their values."""

    def __init__(self, space: SearchSpace, trials: Sequence[Trial]) -> None:
        self._space = space
        settings = [trial.configuration.values for trial in trials]
        self.seen: dict[str, list[Value]] = {
            name: sorted({values[name] for values in settings if name in values}, key=_order)
            for name in parameter_names(trial.configuration for trial in trials)
        }
        """Each parameter's values. Only trials that use one of the user's parts have its own."""
        self.varied = differing(list({t.config_id: t.configuration for t in trials}.values()))
        ends = [str(name).rstrip("/").rpartition("/")[2] for name in self.seen["backbone"]]
        self._backbones = {
            name: end if ends.count(end) == 1 else str(name)
            for name, end in zip(self.seen["backbone"], ends, strict=True)
        }

    def is_range(self, name: str) -> bool:
        """Whether it was drawn from a range of numbers, and not from a list."""
        numbers = all(isinstance(value, int | float) for value in self.seen[name])
        return numbers and any(domain.choices is None for domain in self._space.domains(name))

    def is_log(self, name: str) -> bool:
        logged = any(domain.log for domain in self._space.domains(name))
        return logged and all(isinstance(v, int | float) and v > 0 for v in self.seen[name])

    def text(self, name: str, value: Value) -> str:
        if name == "backbone":
            return self._backbones.get(value, str(value))
        if value is None:
            return "all" if name.endswith("_layers") else "unset"
        if isinstance(value, bool):
            return "yes" if value else "no"
        return format(value, _AS_IN_THE_TERMINAL) if isinstance(value, float) else str(value)

    def columns(self, configurations: Sequence[Configuration | None]) -> list[Column]:
        """One for each parameter in `varied`."""
        return [Column(heading(n), [self._cell(c, n) for c in configurations]) for n in self.varied]

    def _cell(self, configuration: Configuration | None, name: str) -> Cell:
        if configuration is None or not configuration.uses(name):
            return None
        if isinstance(value := configuration.value(name), float):
            return Number(value, _AS_IN_THE_TERMINAL)
        return value if type(value) is int else self.text(name, value)

    def backbone(self, configuration: Configuration) -> str:
        stage = " + NER stage" if configuration.ner_stage else ""
        cut = f", {kept}-layer cut" if (kept := configuration.keep_layers) else ""
        return self.text("backbone", configuration.backbone) + cut + stage

    def model(self, configuration: Configuration) -> str:
        """The backbone with what was added to it, as NEAMER tells its models apart."""
        return self.backbone(configuration) + (" + features" if configuration.features else "")


def heading(name: str) -> str:
    words = name.replace("__", ": ").replace("_", " ").capitalize()
    return words.replace("Ner ", "NER ").replace("Lora ", "LoRA ")


def _order(value: Value) -> tuple[bool, bool, float, str]:
    number = float(value) if isinstance(value, int | float) else 0
    return value is None, isinstance(value, str), number, str(value)
