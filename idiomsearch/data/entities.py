"""Named entities: CoNLL and IOB2 files, and the entities that tags stand for."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from idiomsearch.data.files.limits import MAX_DOCUMENT_BYTES, MAX_TAGGED_WORDS, refuse_if_large
from idiomsearch.data.files.text import read_lines, text_encoding
from idiomsearch.data.words import clean
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

_TAG = re.compile(r"O|[BIES]-\S+")


class TaggedSentence(NamedTuple):
    words: tuple[str, ...]
    tags: tuple[str, ...]


class NerCorpus(NamedTuple):
    train: list[TaggedSentence]
    dev: list[TaggedSentence]

    @property
    def checksum(self) -> str:
        return hashlib.sha256(json.dumps([self.train, self.dev]).encode()).hexdigest()


def read_corpus(train_files: Iterable[str], dev_files: Iterable[str]) -> NerCorpus:
    """With no dev files, every tenth training sentence is set aside instead."""
    train = [sentence for file in train_files for sentence in read_tagged(file)]
    dev = [sentence for file in dev_files for sentence in read_tagged(file)]
    if not dev:
        train, dev = [s for i, s in enumerate(train) if i % 10 != 9], train[9::10]
    return NerCorpus(train, dev)


def entities(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """Type, first word and one past the last. As in conlleval, a stray `I-` begins an entity."""
    found: list[tuple[str, int, int]] = []
    is_open = False
    for index, tag in enumerate(tags):
        prefix, _, kind = tag.partition("-") if tag[1:2] == "-" or tag == "O" else ("I", "", tag)
        if is_open and prefix in "IE" and found[-1][0] == kind:
            found[-1] = (kind, found[-1][1], index + 1)
        elif prefix != "O":
            found.append((kind, index, index + 1))
        is_open = prefix in "BI"
    return found


def entity_f1(gold: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]]) -> float:
    """Micro F1 over entities, which must match in type and in both ends."""
    right = total = 0
    for gold_tags, predicted_tags in zip(gold, predicted, strict=True):
        wanted, given = set(entities(gold_tags)), set(entities(predicted_tags))
        right += len(wanted & given)
        total += len(wanted) + len(given)
    return 2 * right / total if total else 0.0


def read_tagged(path: str) -> list[TaggedSentence]:
    """A word a line, with a blank line between sentences. Tags come back as IOB2.

    The tag is in the last column, or in the third if lines are numbered as in Universal NER.
    """
    blocks = _blocks(path)
    numbered = all(len(cells) > 2 and cells[0].isdigit() for block in blocks for _, cells in block)
    word, tag = (1, 2) if numbered else (0, -1)
    if numbered and blocks and not _TAG.fullmatch(blocks[0][0][1][tag]):
        tag = -1
    sentences = []
    for block in blocks:
        if len(block) > MAX_TAGGED_WORDS:
            raise InputError(
                f"{path}, line {block[0][0]}: a sentence of {len(block):,} words is over the limit "
                f"of {MAX_TAGGED_WORDS:,}. Put an empty line after each sentence."
            )
        for line, cells in block:
            if len(cells) < 2 or not _TAG.fullmatch(cells[tag]):
                raise InputError(
                    f'{path}, line {line}: "{cells[tag]}" is not an entity tag. '
                    "Put each word on a line, followed by a tag such as O, B-PER or I-PER."
                )
        tags = ["O"] * len(block)
        for kind, start, end in entities([cells[tag] for _, cells in block]):
            tags[start:end] = [f"B-{kind}", *[f"I-{kind}"] * (end - start - 1)]
        sentences.append(TaggedSentence(tuple(cells[word] for _, cells in block), tuple(tags)))
    if not any(entities(sentence.tags) for sentence in sentences):
        raise InputError(f"{path}: no entity is tagged in it. Give a CoNLL or IOB2 file.")
    return sentences


def _blocks(path: str) -> list[list[tuple[int, list[str]]]]:
    """For each sentence, its lines' numbers and cells."""
    file = Location(path)
    if not file.exists() or file.is_dir():
        raise InputError(f"{path}: no such file. Check ner_train and ner_dev.")
    refuse_if_large(file, file.size(), MAX_DOCUMENT_BYTES)
    blocks: list[list[tuple[int, list[str]]]] = [[]]
    for number, raw in enumerate(read_lines(file, text_encoding(file)), 1):
        line = clean(raw)
        cells = [cell.strip() for cell in line.split("\t" if "\t" in line else None)]
        if not cells or cells[0] == "-DOCSTART-":
            blocks.append([])
        elif not line.startswith("#") or (_TAG.fullmatch(cells[-1]) and "=" not in cells):
            blocks[-1].append((number, cells))
    return [block for block in blocks if block]
