import dataclasses
import json

import typer

from idiomsearch.cli.options import JsonOption


def doctor(as_json: JsonOption = False) -> None:
    """Check that this machine is ready, and time a training step. It needs no data or download.

    The exit status is 1 if there is a problem to mend, and otherwise 0.

    Example: idiomsearch doctor
    """
    from idiomsearch.search.doctor import examine

    findings = {}
    for name, finding in examine():
        findings[name] = finding
        if not as_json:
            remedy = f"\n{'':18}{finding.remedy}" if finding.remedy else ""
            print(f"{name:<9} {finding.status:<7} {finding.detail}{remedy}", flush=True)
    statuses = {finding.status for finding in findings.values()}
    ready = "problem" not in statuses
    if as_json:
        checks = {name: dataclasses.asdict(finding) for name, finding in findings.items()}
        print(json.dumps({"ready": ready, "checks": checks}))
    elif ready:
        print("Ready, but see the warnings." if "warning" in statuses else "Ready.")
    else:
        print("Not ready: mend the problems above.")
    raise typer.Exit(0 if ready else 1)
