"""Examine a corpus before any training."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from idiomsearch.config.data import DataSettings
from idiomsearch.data.corpus import OpenFile, examples_in, open_files
from idiomsearch.data.dataset import language_advice, require_sound, without_lost
from idiomsearch.data.examples import IDIOMATIC, LITERAL, PREDICT, TRAIN, Example, rows_of
from idiomsearch.data.spans.locator import count_occurrences
from idiomsearch.data.splits.arrangement import arrange_splits
from idiomsearch.data.splits.groups import sentence_key, spelling_families
from idiomsearch.errors import InputError

TokenCounter = Callable[[Sequence[str]], list[int]]

_SPECIAL_TOKENS = 2

FINDINGS = {
    "span_not_found": "the expression is not found in the sentence",
    "span_repeated": "the expression occurs more than once (the first is used unless given)",
    "sentence_truncated": "the sentence alone is over the length limit",
    "context_truncated": "the sentence with its context is over the length limit",
    "duplicate": "an earlier row has the same expression, sentence and label",
    "conflicting_labels": "the same expression and sentence has both labels",
    "sentence_leak": "the sentence is also in another split, and one of the two is labelled",
    "expression_leak": "the expression is also in training, outside the one-shot examples",
}


@dataclass(frozen=True)
class DataCheck:
    files: list[dict[str, Any]]
    """How each was understood: its columns, used and unused, and its label values."""
    totals: dict[str, int]
    counts: list[dict[str, Any]]
    """The same figures for each split and language, with the splits that a search would use."""
    findings: dict[str, list[Example]]
    """The rows that each of FINDINGS applies to."""
    not_found: list[dict[str, Any]]
    """Each expression with rows that are not found, those with the most such rows first."""
    language_advice: str
    obstacles: list[str]
    """What would stop a search, besides spans that aren't found."""


def estimate_tokens(texts: Sequence[str]) -> list[int]:
    """A token for every four characters: near XLM-R's rate for languages in the Latin script."""
    return [round(len(text) / 4) for text in texts]


def check_data(
    path: str, settings: DataSettings, *, max_length: int, count_tokens: TokenCounter
) -> DataCheck:
    """Raises InputError only for a file that can't be read. Labels may be absent."""
    files = open_files(path, settings)
    examples = examples_in(files, settings, need_labels=False)
    duplicates, conflicts = _repeats(examples)
    firsts = ((e, e["expression"].partition(" ")[0]) for e in examples)  # for a cheaper test
    likely = [e for e, first in firsts if sentence_key(e).replace(" ", "").count(first) > 1]
    sentence_cut, context_cut = _truncated(examples, max_length - _SPECIAL_TOKENS, count_tokens)
    obstacles, arranged = [], examples
    try:
        require_sound(examples)
        usable = without_lost(examples) if settings.missing_span == "skip" else examples
        arranged = arrange_splits([dict(example) for example in usable], settings, path)
    except InputError as error:
        obstacles.append(str(error))
    parts = defaultdict(list)
    for example in arranged:
        parts[example["split"], example["language"]].append(example)
    splits = [split for split, _ in parts]
    return DataCheck(
        files=list(map(_describe, files)),
        totals=_count(examples),
        counts=[
            {"split": split, "language": language, **_count(parts[split, language])}
            for split, language in sorted(parts, key=lambda key: (splits.index(key[0]), key[1]))
        ],
        findings={
            "span_not_found": [example for example in examples if not example["spans"]],
            "span_repeated": [e for e in likely if count_occurrences(e["mwe"], e["target"]) > 1],
            "sentence_truncated": sentence_cut,
            "context_truncated": context_cut,
            "duplicate": duplicates,
            "conflicting_labels": conflicts,
            "sentence_leak": _sentence_leaks(arranged),
            "expression_leak": _expression_leaks(arranged),
        },
        not_found=_not_found(examples),
        language_advice=language_advice(examples),
        obstacles=obstacles,
    )


def _describe(file: OpenFile) -> dict[str, Any]:
    header, roles = file.rows.header, file.rows.roles
    return {
        "file": str(file.rows.file),
        "split": file.source.split,
        "columns": {role: header[position] for role, position in roles.items()},
        "unused_columns": [name for i, name in enumerate(header) if i not in roles.values()],
        "labels": dict(sorted((file.labels.seen | (file.gold_labels or file.labels).seen).items())),
    }


def _count(examples: list[Example]) -> dict[str, int]:
    labels = Counter(example["label"] for example in examples)
    return {
        "rows": len(examples),
        "expressions": len({example["expression"] for example in examples}),
        "idiomatic": labels[IDIOMATIC],
        "literal": labels[LITERAL],
        "unlabelled": labels[None],
    }


def _not_found(examples: list[Example]) -> list[dict[str, Any]]:
    rows = Counter(example["expression"] for example in examples)
    lost = Counter(example["expression"] for example in examples if not example["spans"])
    mwe = {example["expression"]: example["mwe"] for example in reversed(examples)}
    return [{"mwe": mwe[key], "not_found": n, "rows": rows[key]} for key, n in lost.most_common()]


def _repeats(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Duplicates within a split, and conflicts anywhere. Another span makes another example."""
    copies: dict[Hashable, list[Example]] = defaultdict(list)
    for example in examples:
        copies[example["expression"], example["target"], str(example["spans"])].append(example)
    duplicates, conflicts = [], []
    for rows in copies.values():
        firsts: dict[Hashable, Example] = {}
        duplicates += [e for e in rows if firsts.setdefault((e["split"], e["label"]), e) is not e]
        if {IDIOMATIC, LITERAL} <= {row["label"] for row in rows}:
            conflicts += rows
    return duplicates, conflicts


def _truncated(examples: list[Example], room: int, count: TokenCounter) -> list[list[Example]]:
    sentence_cut, context_cut = [], []
    for start in range(0, len(examples), 1024):
        batch = examples[start : start + 1024]
        sentences = count([example["target"] for example in batch])
        contexts = count([f"{e['previous']} {e['next']}".strip() for e in batch])
        lengths = list(zip(batch, sentences, contexts, strict=True))
        sentence_cut += [e for e, own, _ in lengths if own > room]
        context_cut += [e for e, own, context in lengths if context and own + context > room]
    return [sentence_cut, context_cut]


def _sentence_leaks(examples: list[Example]) -> list[Example]:
    splits = defaultdict(set)
    for example in examples:
        splits[sentence_key(example)].add(example["split"])
    unlabelled = {example["split"] for example in examples if example.get("role") == PREDICT}
    leaks = {key for key, found in splits.items() if len(found) > 1 and not found <= unlabelled}
    return [e for e in examples if e["split"] != TRAIN and sentence_key(e) in leaks]


def _expression_leaks(examples: list[Example]) -> list[Example]:
    family = spelling_families(examples)
    trained = {family[e["expression"]] for e in rows_of(examples, TRAIN) if not e["one_shot"]}
    return [e for e in examples if e["split"] != TRAIN and family[e["expression"]] in trained]
