import json
from typing import Annotated

import typer

from idiomsearch.cli.options import JsonOption
from idiomsearch.errors import InputError, did_you_mean


def spaces(
    name: Annotated[str | None, typer.Argument(help="A bundled space or an experiment.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the bundled search spaces, or print one to edit.

    Example: idiomsearch spaces quick > mine.yaml
    """
    from idiomsearch.config.safe_yaml import parse
    from idiomsearch.config.space_file import bundled_spaces, space_text
    from idiomsearch.experiment.folder import ExperimentFolder

    texts = {space: path.read_text("utf-8") for space, path in bundled_spaces().items()}
    if name is not None and name not in texts and ExperimentFolder(name).exists():
        texts[name] = space_text(ExperimentFolder(name).manifest().space)
    if name is not None:
        if name not in texts:
            raise InputError(f'No bundled space is called "{name}". {did_you_mean(name, texts)}')
        print(json.dumps(parse(texts[name], name)[0]) if as_json else texts[name].rstrip())
        return
    descriptions = {space: parse(text, space)[0]["description"] for space, text in texts.items()}
    width = max(map(len, texts))
    lines = [f"{space:<{width}}  {description}" for space, description in descriptions.items()]
    print(json.dumps(descriptions) if as_json else "\n".join(lines))
