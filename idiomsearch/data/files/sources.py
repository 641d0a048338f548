"""Which files a data path stands for, and the split of each."""

import re
from dataclasses import dataclass
from pathlib import Path

from idiomsearch.config.data import SAMPLE
from idiomsearch.data.examples import DEV, TRAIN
from idiomsearch.data.files.formats.memory import MemoryTable
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

_SPLIT_WORDS = (
    dict.fromkeys(["train", "training"], TRAIN)
    | dict.fromkeys(["dev", "devel", "development", "val", "valid", "validation"], DEV)
    | dict.fromkeys(["test", "testing"], "test")
)
_SUFFIXES = ("csv", "tsv", "tab", "txt", "jsonl", "ndjson", "json", "parquet", "pq", "xlsx", "xlsm")
_TOKEN_SUFFIXES = ("conll", "conllu", "conllulex", "cupt", "bio", "iob", "iob2")
CORPUS_SUFFIXES = _SUFFIXES + _TOKEN_SUFFIXES
_UNREADABLE = ("xls", "xlsb", "ods", "numbers", "gz", "xz", "zst", "zip")


@dataclass(frozen=True)
class Source:
    file: Location | MemoryTable
    split: str | None
    """None for a lone file, whose rows may name their splits."""
    gold: Location | None = None
    """The file that holds its labels, by ID."""
    one_shot: bool = False


def data_location(path: str | Location) -> Location:
    """The word `sample` is the bundled sample; a folder of that name is `./sample`."""
    return Location(Path(__file__).parents[1] / SAMPLE if path == SAMPLE else path)


def official_folders(path: str | Location) -> tuple[Location, Location] | None:
    """The shared task's `Data` and `TestData` folders, if this is its layout.

    `path` is the repository, `SubTaskA` or `Data`. `TestData` need not exist.
    """
    root = data_location(path)
    if root.is_dir():
        for folder in (root / "SubTaskA" / "Data", root / "Data", root):
            if folder.is_dir() and (folder / "train_zero_shot.csv").exists():
                return folder, (folder.parent if folder.name == "Data" else folder) / "TestData"
    return None


def split_name(name: str) -> str:
    """`dev` for "Validation set" and its like, `train` likewise; anything else in lower case."""
    named = named_splits(name)
    return named.pop() if named in ({TRAIN}, {DEV}) else re.sub(r"[^\w-]+", "_", name.lower())


def named_splits(name: str) -> set[str]:
    words = (re.sub("(set|data|split)$", "", word) for word in re.split(r"[\W_\d]+", name.lower()))
    return {_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS}


def find_sources(path: str | Location, *, one_shot: bool) -> list[Source]:
    root = data_location(path)
    if not root.exists():
        raise InputError(
            f"{root}: no such file or folder. Check the path, or download the shared task's data "
            "with: idiomsearch data fetch DIR"
        )
    if not root.is_dir():
        stem = root.name.rpartition(".")[0]
        gold = root.parent / f"{stem}_gold{root.name.removeprefix(stem)}"
        return [Source(root, None, gold if gold.exists() else None)]
    if folders := official_folders(root):
        return _official_sources(*folders, one_shot=one_shot)
    files = _data_files(root)
    if not any(TRAIN in named_splits(stem) for stem in files):  # else they are NER files, say
        files |= _data_files(root, _TOKEN_SUFFIXES)
    sources = []
    for stem, file in files.items():
        if _has_examples(stem) or (stem.endswith("_gold") and stem[:-5] not in files):
            split = split_name(re.sub(r"(?<=.)-\d{5}-of-\d{5}.*", "", stem))  # of a shard, too
            labels = files.get(f"{stem}_gold") if split in (TRAIN, DEV) else None
            sources.append(Source(file, split, labels))
    for file in root.children():
        stem, suffix = file.name.lower().partition(".")[0], file.name.lower().rpartition(".")[2]
        if suffix in _UNREADABLE and named_splits(stem) and stem not in files:
            raise InputError(
                f"{file}: this kind of file can't be read. Unpack it or save it as xlsx or CSV, "
                "or move it out of the folder."
            )
    if not any(source.split == TRAIN for source in sources):
        for stem, file in files.items():
            if TRAIN in (named := named_splits(stem)) and len(named) > 1:
                raise InputError(
                    f"{file}: its name has the words of two splits "
                    f"({' and '.join(sorted(named))}), so it is not taken for training. "
                    "Rename each file to hold only one, as in train.csv."
                )
        raise InputError(
            f"{root}: no training file, such as train.csv, among: "
            f"{', '.join(file.name for file in files.values()) or 'no data files'}. "
            "Name the files train, dev and so on, or give one labelled file."
        )
    return sources


def _official_sources(data: Location, test_data: Location, *, one_shot: bool) -> list[Source]:
    sources = [Source(data / "train_zero_shot.csv", TRAIN)]
    for name in ["dev.csv", "train_one_shot.csv"] if one_shot else ["dev.csv"]:
        if not (data / name).exists():
            raise InputError(
                f"{data / name}: no such file. Restore it with: idiomsearch data fetch DIR"
            )
    for folder in (data, test_data):
        files = _data_files(folder)
        if one_shot and "train_one_shot" in files:
            sources.append(Source(files["train_one_shot"], TRAIN, one_shot=True))
        for stem, file in files.items():
            if _has_examples(stem) and not stem.startswith("train"):
                # Only dev.csv is dev here, whatever else is put beside it.
                gold = files.get("dev_gold") if stem == DEV else None
                sources.append(Source(file, re.sub(r"[^\w-]+", "_", stem), gold))
    return sources


def _data_files(folder: Location, suffixes: tuple[str, ...] = _SUFFIXES) -> dict[str, Location]:
    files: dict[str, Location] = {}
    for file in folder.children():
        stem, _, suffix = file.name.lower().rpartition(".")
        if suffix in suffixes and not stem.startswith(("~$", "readme", "licen")):
            if stem in files:
                raise InputError(
                    f"{folder}: {files[stem].name} and {file.name} are the same split. "
                    "Move one of them out of the folder."
                )
            files[stem] = file
    return files


def _has_examples(stem: str) -> bool:
    return not stem.endswith(("_gold", "_submission_format"))
