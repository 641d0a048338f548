"""Several corpora, joined into one experiment's examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.data import Corpus, DataSettings, Reading
from idiomsearch.data.arguments import Tables, corpus_name
from idiomsearch.data.builder import to_table
from idiomsearch.data.corpus import OpenFile, check_columns, examples_in, open_sources
from idiomsearch.data.dataset import require_unique_ids, usable
from idiomsearch.data.examples import DEV, HOLDOUT, LABELLED_SPLITS, TEST, TRAIN, Example
from idiomsearch.data.files import sources
from idiomsearch.data.splits.arrangement import arrange_splits
from idiomsearch.data.splits.roles import RESERVED, TEST_FILES, give_roles
from idiomsearch.data.splits.sampling import sampled
from idiomsearch.errors import InputError

_SPLIT_OF_USE = {"train": TRAIN, "dev": DEV, "score": HOLDOUT}


def load_corpora(
    settings: DataSettings,
    tables: Tables | None = None,
    numbers: Sequence[str] = (),
    tests: Sequence[str] | None = None,
    *,
    arrange: bool = True,
) -> pa.Table:
    """All sets in EXAMPLE_SCHEMA: train, the one to choose on, and then the others.

    They come from the settings' `path`, `corpora` and `tests`, and from the tables in memory. The
    same input gives the same table. `entity` is null. Empty spans stand for the whole sentence.

    With more than one corpus, each example has its corpus's name. Those after the first have it
    before their IDs too, and before a split to predict whose name is taken. `numbers` names the
    numeric columns that every file must have. Without `arrange`, no dev or folds are made. If
    `tests` is given, no other test files are read.
    """
    return read_corpora(settings, tables or {}, numbers, tests).arranged(settings, arrange=arrange)


@dataclass(frozen=True)
class Corpora:
    """The rows as they were read, in their files' own splits."""

    rows: list[Example]
    tests: dict[str, list[Example]]
    """By file."""
    place: str

    def arranged(self, settings: DataSettings, *, arrange: bool = True) -> pa.Table:
        examples = [row.copy() for row in self.rows]
        if arrange:
            examples = arrange_splits(examples, settings, self.place)
        else:
            give_roles(examples, settings)
        examples += _named(self.tests, {example["split"] for example in examples})
        return sampled(to_table(examples), settings)


def read_corpora(
    settings: DataSettings, tables: Tables, numbers: Sequence[str], tests: Sequence[str] | None
) -> Corpora:
    """The slow part of `load_corpora`."""
    corpora = _corpora(settings)
    several, opened = len(corpora) > 1, {}
    for name, corpus in corpora.items():
        if name not in tables and corpus.path is None:
            raise InputError(
                f'The corpus "{name}" has no path. Give it one, or name it with --data.'
                if name
                else 'No data is given. Add --data PATH; "idiomsearch data fetch DIR" gets the '
                "official set."
            )
        own = _settings_of(corpus, settings, several or bool(settings.tests))
        one_shot = settings.setting == "one_shot"
        found = tables.get(name) or sources.find_sources(str(corpus.path), one_shot=one_shot)
        files = open_sources(found, own)
        check_columns(files, corpus)
        if several and corpus.use == "splits":
            files = [_split_by_its_name(file, name) for file in files]
        opened[name] = own, files
    extra = [_open_test(path, settings) for path in (settings.tests if tests is None else tests)]
    check_columns([*(file for _, files in opened.values() for file in files), *extra], settings)

    examples: list[Example] = []
    for name, (own, files) in opened.items():
        rows = usable(examples_in(files, own, need_labels=True, numbers=numbers), own)
        _put_to_use(rows, corpora[name])
        if several:
            _mark_as_from(name, rows, examples)
        examples += rows
    require_unique_ids(examples)
    place = " and ".join(corpus.path or name or "data" for name, corpus in corpora.items())
    return Corpora(examples, _read_tests(extra, settings, numbers), place)


def with_tests(
    stored: pa.Table, settings: DataSettings, numbers: Sequence[str], tests: Sequence[str]
) -> pa.Table:
    """Stored examples with these test files, each in the place of an earlier one of its name."""
    if not tests:
        return stored
    taken = set(stored.filter(pc.field("corpus") != TEST_FILES)["split"].unique().to_pylist())
    files = [_open_test(path, settings) for path in tests]
    new = to_table(_named(_read_tests(files, settings, numbers), taken))
    kept = stored.filter(~pc.field("split").isin(new["split"].unique()))
    return pa.concat_tables([kept, new], promote_options="permissive")


def with_tests_of(source: pa.Table, examples: pa.Table) -> pa.Table:
    """The examples with the sets that `--test` gave to `source`, whose files may be gone."""
    rows = source.filter(pc.field("corpus") == TEST_FILES)
    taken = set(examples["split"].to_pylist())
    names = [f"test_{name}" if name in taken else name for name in rows["split"].to_pylist()]
    rows = rows.select(examples.column_names).set_column(0, "split", pa.array(names, pa.string()))
    return pa.concat_tables([examples, rows])


def _open_test(path: str, settings: DataSettings) -> OpenFile:
    """All its rows are one set, whatever a column of splits says."""
    if sources.data_location(path).is_dir():
        raise InputError(f"--test {path}: this is a folder. Give each of its files a --test.")
    source = replace(sources.find_sources(path, one_shot=False)[0], split=TEST)
    columns = settings.columns | {"split": ""}
    return open_sources([source], settings.model_copy(update={"columns": columns}))[0]


def _read_tests(
    files: Sequence[OpenFile], settings: DataSettings, numbers: Sequence[str]
) -> dict[str, list[Example]]:
    tests = {}
    for file in files:
        rows = usable(examples_in([file], settings, need_labels=False, numbers=numbers), settings)
        tests[path := str(file.source.file)] = rows
        if all(row["label"] is None for row in rows):
            raise InputError(
                f"--test {path}: no row has a label. Name their column with --column label=NAME, "
                'or label this file with "idiomsearch predict" after the search.'
            )
    return tests


def _named(tests: dict[str, list[Example]], taken: set[str]) -> list[Example]:
    examples, taken = [], taken.union(RESERVED)
    for path, rows in tests.items():
        names = (corpus_name(path, with_folder=longer).lower() for longer in (False, True))
        if (name := next((n for n in names if n not in taken), None)) is None:
            raise InputError(f"--test {path}: another set has this file's name. Rename the file.")
        taken.add(name)
        examples += [row | {"split": name, "role": TEST, "corpus": TEST_FILES} for row in rows]
    return examples


def _corpora(settings: DataSettings) -> dict[str, Corpus]:
    if not settings.corpora:
        return {"": Corpus(path=settings.path)}
    if settings.path is None:
        return settings.corpora
    if (name := corpus_name(settings.path)) in settings.corpora:
        raise InputError(f'{settings.path}: corpora also has a "{name}". Keep one of the two.')
    return {name: Corpus(path=settings.path)} | settings.corpora


def _settings_of(corpus: Corpus, settings: DataSettings, several: bool) -> DataSettings:
    """The section's keys, with the corpus's own over them."""
    if several and corpus.path and sources.official_folders(corpus.path):
        # Its layout is known, and a --label 1=idiomatic for another corpus would invert it.
        settings = DataSettings(setting=settings.setting, missing_span=settings.missing_span)
    own = corpus.model_dump(include=set(Reading.model_fields), exclude_defaults=True)
    own["columns"] = settings.columns | corpus.columns
    own["labels"] = settings.labels | corpus.labels
    return settings.model_copy(update=own)


def _split_by_its_name(file: OpenFile, corpus: str) -> OpenFile:
    """Beside other corpora, a lone dev.csv or test.csv is that split, as it is in a folder."""
    stem = file.source.file.name.rpartition(".")[0]
    named = sources.named_splits(corpus) or sources.named_splits(stem)
    if file.source.split or "split" in file.rows.roles or len(named) != 1:
        return file
    return replace(file, source=replace(file.source, split=named.pop()))


def _put_to_use(examples: list[Example], corpus: Corpus) -> None:
    for example in examples:
        example["weight"] = corpus.weight
    if corpus.use == "splits":
        return
    labelled = [example for example in examples if example["split"] in LABELLED_SPLITS]
    ids_repeat = len({example["id"] for example in labelled}) < len(labelled)
    for example in labelled:
        if ids_repeat:
            example["id"] = f"{example['split']}:{example['id']}"
        example["one_shot"] &= corpus.use == "train"
        example.update(split=_SPLIT_OF_USE[corpus.use], use=corpus.use)


def _mark_as_from(name: str, examples: list[Example], earlier: list[Example]) -> None:
    taken = {example["split"] for example in earlier}
    for example in examples:
        example["corpus"] = name
        if example["split"] not in LABELLED_SPLITS:
            example["split"] = f"{name}_" * (example["split"] in taken) + example["split"]
        elif earlier:
            example["id"] = f"{name}:{example['id']}"
