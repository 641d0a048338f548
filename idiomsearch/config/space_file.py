"""From a file or a bundled name, and `--set`, to a validated search space."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from idiomsearch.config import safe_yaml
from idiomsearch.config.checks import Mistake, explain, find_mistakes
from idiomsearch.config.data import Corpus
from idiomsearch.config.domain import Domain
from idiomsearch.config.key_names import SECTION_OF, SECTIONS, key_hint, misplaced
from idiomsearch.config.parts import SEPARATOR, Part
from idiomsearch.config.resources import ResourceSettings
from idiomsearch.config.space import SearchSpace
from idiomsearch.encoding import encoding_of
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.storage import Location

MAX_FILE_BYTES = 1_000_000
AUTO = "auto"
"""The bundled space that is fitted to the data, and is searched when none is named."""


def bundled_spaces() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    folder = package / "search_spaces"  # in a wheel; in a checkout it lies beside the package
    if not folder.is_dir():
        folder = package.parent / "search_spaces"
    return dict(sorted((path.stem, path) for path in folder.glob("*.yaml")))


def parse_overrides(assignments: Iterable[str], option: str = "--set") -> dict[str, Any]:
    """`KEY=VALUE` texts, each value read as YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not value.strip():
            raise InputError(f"{option} {assignment}: write KEY=VALUE, as in {option} epochs=3.")
        overrides[key.strip()] = safe_yaml.parse(value, f"{option} {key}")[0]
    return overrides


def load_space(
    space: str | PathLike[str] | Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
    *,
    data: str | Path | None = None,
    name: str = "The search space",
    code: Sequence[Part] = (),
) -> SearchSpace:
    """Read a search space, or take a dictionary with a file's keys, which messages call `name`.

    An override replaces its key everywhere, in variants too.
    """
    overrides = {**(overrides or {}), **({"path": str(data)} if data else {})}
    if isinstance(space, str | PathLike):
        document, lines = safe_yaml.parse(_read(name := str(space)), name)
    else:
        document, lines = _plain(space), {}
    if not isinstance(document, dict):
        raise InputError(
            f'{name}: this is not a search space. One has keys such as "parameters:". '
            'Print one to start from with "idiomsearch spaces quick".'
        )
    document = {key: value for key, value in document.items() if value is not None}
    for key, value in _plain(overrides).items():
        _override(document, key, value)
    if code and isinstance(listed := document.get("code", []), list):
        names = [part.name for part in code]
        kept = [p for p in listed if not isinstance(p, dict) or p.get("name") not in names]
        document["code"] = [*kept, *code]

    try:
        loaded = SearchSpace.model_validate(document)
        if (mistake := next(find_mistakes(loaded), None)) is None:
            return loaded.with_models_renamed(_absolute)
    except ValidationError as error:
        mistake = _as_mistake(error)
    keys, cause = mistake
    if set_keys := [key for key in keys[1:] if key in overrides]:
        raise InputError(f"--set {set_keys[0]}: {cause}")
    line = next((lines[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in lines), None)
    raise InputError(f"{name}, line {line}: {cause}" if line else f"{name}: {cause}")


def space_text(space: SearchSpace) -> str:
    """A file that gives this space, with every setting written out."""
    written = space.model_dump(mode="json", exclude_defaults=True)
    whole = space.model_dump(mode="json")
    whole |= {key: written.get(key, {}) for key in ("parameters", "variants")}
    return yaml.safe_dump(whole, sort_keys=False, allow_unicode=True, default_flow_style=None)


def overridden(section: ResourceSettings, changes: Mapping[str, Any]) -> ResourceSettings:
    """The resources with `--set` applied, for a command that can change no other section."""
    keys = ResourceSettings.model_fields
    for key in changes.keys() - keys:
        raise InputError(f"--set {key}: this key can't be set here. {key_hint(key, keys)}")
    try:
        return section.model_validate(section.model_dump() | dict(changes))
    except ValidationError as error:
        details = error.errors()[0]
        raise InputError(f"--set {details['loc'][0]}: {explain(details)}") from error


def _read(space: str) -> str:
    file, bundled = Location(space), bundled_spaces()
    if not file.exists() or file.is_dir():
        if space not in bundled:
            raise InputError(
                f"{space}: no such file or bundled search space. {did_you_mean(space, bundled)}"
            )
        file = Location(bundled[space])
    if file.size() > MAX_FILE_BYTES:
        raise InputError(f"{space}: over 1 MB is too large for a search space. Is it the data?")
    if not (encoding := encoding_of(file)):
        raise InputError(f"{space}: this doesn't look like text. Give a YAML file, saved as UTF-8.")
    return file.read_bytes().decode(encoding, "replace")


def _plain(written: Any) -> Any:
    """A copy in YAML's own types, of what may hold paths, tuples, ranges and NumPy's numbers."""
    if isinstance(written, Mapping):
        return {key: _plain(value) for key, value in written.items()}
    if isinstance(written, list | tuple | range):
        return [_plain(value) for value in written]
    if hasattr(written, "tolist"):
        return written.tolist()
    return str(written) if isinstance(written, Path) else written


def _override(document: dict[str, Any], key: str, value: Any) -> None:
    if key == "variant" and isinstance(variants := document.get("variants"), dict):
        if (chosen := str(value)) not in variants:
            raise InputError(f'--set variant: unknown "{chosen}". {did_you_mean(chosen, variants)}')
        document["variants"] = {chosen: variants[chosen]}
        return
    if key not in SECTION_OF and SEPARATOR not in key:
        raise InputError(f'--set {key}: unknown key "{key}". {key_hint(key, SECTION_OF)}')
    variants = document.get("variants")
    groups = [document.get("parameters"), document.get("search")]
    groups += variants.values() if isinstance(variants, dict) else []
    for group in groups:
        if isinstance(group, dict):
            for replaced in ("seed", "seeds") if key in ("seed", "seeds") else (key,):
                group.pop(replaced, None)
    if isinstance(section := document.setdefault(SECTION_OF.get(key, "parameters"), {}), dict):
        section[key] = value


def _absolute(model: str) -> str:
    """A local model's path is made absolute, as workers and later commands run in other folders."""
    names_a_trial = ":" in model and "://" not in model  # even if its experiment is gone
    return str(Location(model)) if names_a_trial or Path(model).expanduser().is_dir() else model


def _as_mistake(error: ValidationError) -> Mistake:
    details = error.errors()[0]
    keys = tuple(str(key) for key in details["loc"])
    if details["type"] != "extra_forbidden":
        named = keys[{"parameters": 1, "variants": 2}.get(keys[0], len(keys)) :]
        name = named[0] if named else next((key for key in keys[1:] if key in SECTION_OF), keys[-1])
        value = details["input"]
        subject = name if isinstance(value, dict | list) else f"{name} can't be {value!r}"
        return keys, f"{subject}: {explain(details)}"
    key = keys[-1]
    if keys[:2] == ("data", "corpora") and len(keys) > 2:
        hint = did_you_mean(key, Corpus.model_fields)
    elif keys[0] in ("parameters", "variants"):
        hint = did_you_mean(key, Domain.model_fields)
    else:
        hint = key_hint(key, SECTIONS.get(keys[0], SearchSpace).model_fields, in_file=True)
    return keys, misplaced(key) if key in SECTION_OF else f'unknown key "{key}". {hint}'
