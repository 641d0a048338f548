import json
from pathlib import Path
from typing import Annotated

import typer

from idiomsearch.cli.options import JsonOption
from idiomsearch.errors import InputError, did_you_mean


def recipes(
    name: Annotated[str | None, typer.Argument(help="The file to print.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the files for running on a cluster, or print one to edit.

    Example: idiomsearch recipes slurm.sh > slurm.sh
    """
    package = Path(__file__).parents[1]
    folder = package / "cluster"  # in a wheel; in a checkout it lies beside the package
    files = sorted((folder if folder.is_dir() else package.parent / "cluster").glob("[!._]*"))
    texts = {file.name: file.read_text("utf-8") for file in files}
    if name is not None:
        if name not in texts:
            raise InputError(f'No recipe is called "{name}". {did_you_mean(name, texts)}')
        print(json.dumps({name: texts[name]}) if as_json else texts[name].rstrip())
        return
    descriptions = {recipe: _first_comment(text) for recipe, text in texts.items()}
    width = max(map(len, texts))
    lines = [f"{recipe:<{width}}  {description}" for recipe, description in descriptions.items()]
    print(json.dumps(descriptions) if as_json else "\n".join(lines))


def _first_comment(text: str) -> str:
    return next(line for line in text.splitlines() if not line.startswith("#!")).strip('#" ')
