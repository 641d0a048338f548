import json
import shlex
import sys
from typing import Annotated

import typer

from idiomsearch.cli.options import EnsembleOption, JsonOption, TrustOption


def export(
    experiment: Annotated[
        str, typer.Argument(metavar="EXPERIMENT", help="The experiment that has the ensemble.")
    ],
    out: Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder.")],
    ensemble: EnsembleOption = "default",
    format: Annotated[
        str,
        typer.Option(
            metavar="idiomsearch|transformers",
            help="With transformers, each member is a model that loads without idiomsearch.",
        ),
    ] = "idiomsearch",
    trust_remote_code: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write an ensemble to a folder that predicts on any machine.

    The folder needs no experiment and no network.

    \b
    Example:
      idiomsearch export experiments/quick --out models/quick
    """
    from idiomsearch.config.parts import code_flags
    from idiomsearch.inference.export import export_ensemble

    spec = export_ensemble(
        experiment,
        out,
        ensemble,
        format=format,
        trust_remote_code=trust_remote_code,
        progress=lambda step: print(step, file=sys.stderr),
    )
    members = [member.name for member in spec.ensemble.members]
    if as_json:
        print(json.dumps({"out": out, "ensemble": ensemble, "members": members}, indent=1))
        return
    print(f'Exported the ensemble "{ensemble}" ({", ".join(members)}) to {out}.')
    if format == "transformers":
        print("Each member has a folder there, whose README.md shows how to use it.")
    else:
        command = f"idiomsearch predict {shlex.quote(out)} FILE --out predictions.csv"
        print(f"Use it with:\n  {command}{code_flags(spec.code)}")
