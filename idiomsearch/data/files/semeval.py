"""Download the data of SemEval-2022 Task 2, Subtask A."""

import io
from collections.abc import Callable
from hashlib import sha256

import pooch

from idiomsearch.errors import InputError, StorageError
from idiomsearch.storage import Location

REPOSITORY = "H-TayyarMadabushi/SemEval_2022_Task2-idiomaticity"
COMMIT = "872625c8f9c5d656b7866ff063a2ab0238ac4c80"
SOURCE = f"https://raw.githubusercontent.com/{REPOSITORY}/{COMMIT}/SubTaskA"
_REGISTRY = """\
Data/dev.csv 360cac1db795515defc7402a1450ae813f96a546aebf7711c1aa910e35ddea8e
Data/dev_gold.csv 57415fc19408ab3cc24a65d43868f2b07fd5e6957070f641dee4af13babf38f9
Data/dev_submission_format.csv 8234519f7f8fc9460ea6873910e9931fef4116617d764b6065d4793ead4c5c1e
Data/eval.csv 58b412a5748bdfb1d1bf9b1227c4d38ec1ae8a6cb568376c85710c579e9321a5
Data/eval_submission_format.csv 2ed5266ceeea3b6f737c1f36ca8fbe2dc941597fab8187d5219ed6f453282bd3
Data/train_one_shot.csv f83a225e48163a47bc0b50c269e6202d5cc60a93d70c8be8e7ebd1b8b5198352
Data/train_zero_shot.csv 4bfe249d769760fb4df417f293df28add40ae3c8bfc085e1d8d16284598875d1
TestData/test.csv ce57e1d434ea36c8352b64e28f1ad8f5a31ac33230f04e670dba7c4ff1c18182
TestData/test_submission_format.csv 118f2d9afa9d0707e1c806498dd78e45544fd444725195a567b90c9611283ade
TestData/train_one_shot.csv 44997377bbf2b7e569cb4111760ea035fa5c650e1941dc532fad89cb7d209107
"""
SHA256 = dict(map(str.split, _REGISTRY.splitlines()))


def fetch(path: str, source: str, on_download: Callable[[str], None]) -> list[str]:
    """Download the files that the folder lacks, and return their names.

    A file takes its name only once its checksum is right, so running it again completes an
    interrupted download. A file that is there but differs may hold edits, and is never replaced.
    """
    folder = Location(path)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Give a folder to download into.")
    missing = [name for name in SHA256 if not (folder / name).exists()]
    for name, expected in SHA256.items():
        if name not in missing and sha256((folder / name).read_bytes()).hexdigest() != expected:
            raise InputError(
                f"{folder / name}: it differs from the published file. Move it away and run the "
                "command again, or give another folder."
            )
    for name in missing:
        on_download(name)
        url, content = f"{source.rstrip('/')}/{name}", io.BytesIO()
        try:
            pooch.HTTPDownloader(timeout=60)(url, content, None)
        except OSError as error:
            raise StorageError(
                f"{url}: cannot download it ({error}). Check the connection and run the "
                f"command again, or copy SubTaskA from github.com/{REPOSITORY}."
            ) from error
        if sha256(content.getvalue()).hexdigest() != SHA256[name]:
            raise StorageError(
                f"{url}: the download has the wrong checksum and was not kept. Run the command "
                "again; if it fails again, a proxy or the mirror is changing the file."
            )
        (folder / name).write_bytes(content.getvalue())
    return missing
