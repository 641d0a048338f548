"""The model card of an export."""

from dataclasses import replace
from importlib.metadata import version

from idiomsearch.config.configuration import Configuration
from idiomsearch.inference.spec import Spec
from idiomsearch.tables import ensemble
from idiomsearch.tables.render import markdown, to_markdown
from idiomsearch.tables.table import Table

_USE = """## Use

Install idiomsearch. Nothing else is needed beside this folder, not even a network.

    idiomsearch predict THIS_FOLDER sentences.csv --out predictions.csv

Label 0 is idiomatic. Label 1 is everything else: literal uses and proper names."""


def model_card(spec: Spec) -> str:
    record, training = spec.ensemble, spec.training
    rows = ", ".join(
        f"{count:,} in {markdown(language) or 'no named language'}"
        for language, count in training.rows_by_language.items()
    )
    models = {model.source: model for model in spec.pretrained}
    versions = ", ".join(f"{p} {version(p)}" for p in ("idiomsearch", "torch", "transformers"))
    has_code = any(model.runs_own_code for model in models.values())
    use = _USE + "\nA model here brings its own code, which needs --trust-remote-code." * has_code
    if columns := spec.feature_columns:
        use += f"\nThe file must have these numeric columns: {markdown(', '.join(columns))}."
    for part in spec.code:
        use += (
            f"\nIt needs your own {part.kind} {markdown(part.name)}, which is not in this "
            f"folder: name its file with --code. Its checksum in training was {part.checksum[:12]}."
        )
    scores, members = ensemble.scores(record), ensemble.members(record)
    chosen = {trial.member: changed_parameters(trial.configuration) for trial in spec.trials}
    members = replace(
        members,
        columns=[*members.columns, "Parameters that aren't defaults"],
        rows=[[*row, chosen[m.name]] for row, m in zip(members.rows, record.members, strict=True)],
    )
    pretrained = Table("", "", ["Folder", "Model"], [[n, m.origin] for n, m in models.items()])
    blocks = [
        f"# Idiom detector: {markdown(record.name)}",
        "Says whether a multiword expression is used idiomatically in a sentence.",
        use,
        "## Training",
        f"- Setting: {record.setting.replace('_', '-')}\n"
        f"- Examples: {rows}, of {len(training.expressions):,} expressions\n"
        f"- Combiner: `{record.method}`. {markdown(record.reason)}\n"
        f"- Rules: {', '.join(f'`{rule}`' for rule in record.rules.applied) or 'none'}\n"
        f"- Exported with {versions}",
        "## Scores",
        "\n\n".join(map(markdown, ensemble.headline(record)[1:])),
        f"{to_markdown(scores, captioned=False)}\n{scores.note}" if scores.rows else "",
        "\n".join(f"- {markdown(caveat)}" for caveat in record.caveats),
        "## Members",
        to_markdown(members, captioned=False).rstrip(),
        "## Pretrained models",
        "These are the models as they were before this training, which `weights/` holds, less any "
        "layers that no member uses. "
        "They are copies, under their own licences. Check those, and that of the training data, "
        "before you pass this folder on. `export.json` lists the training expressions.",
        to_markdown(pretrained, captioned=False).rstrip(),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def changed_parameters(configuration: Configuration) -> str:
    chosen = {"backbone": configuration.backbone, "head": configuration.head}
    chosen |= configuration.model_dump(exclude_defaults=True)
    return ", ".join(f"{name}={value}" for name, value in chosen.items())
