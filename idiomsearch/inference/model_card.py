"""The model card of an export."""

import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.data import SAMPLE_WARNING, DataSettings
from idiomsearch.experiment.ensembles import Score
from idiomsearch.experiment.exposure import count_expressions
from idiomsearch.inference.spec import Spec

_USE = """## Use

Install idiomsearch. Nothing else is needed beside this folder, not even a network.

    idiomsearch predict THIS_FOLDER sentences.csv --out predictions.csv

Label 0 is idiomatic. Label 1 is everything else: literal uses and proper names."""


def model_card(spec: Spec, data: DataSettings) -> str:
    record, training = spec.ensemble, spec.training
    rows = ", ".join(
        f"{count:,} in {markdown_text(language) or 'no named language'}"
        for language, count in training.rows_by_language.items()
    )
    models = {model.source: model for model in spec.pretrained}
    versions = ", ".join(f"{p} {version(p)}" for p in ("idiomsearch", "torch", "transformers"))
    has_code = any(model.runs_own_code for model in models.values())
    use = _USE + "\nA model here brings its own code, which needs --trust-remote-code." * has_code
    if columns := spec.feature_columns:
        use += f"\nThe file must have these numeric columns: {markdown_text(', '.join(columns))}."
    for part in spec.code:
        use += (
            f"\nIt needs your own {part.kind} {markdown_text(part.name)}, which is not in this "
            f"folder: name its file with --code. Its checksum in training was {part.checksum[:12]}."
        )
    before = count_expressions(training.seen_before)
    earlier = f"- Before that, a backbone was trained on {before:,} expressions\n"
    f1 = f"{data.chosen_on.capitalize()} F1"
    blocks = [
        f"# Idiom detector: {markdown_text(record.name)}",
        "Says whether a multiword expression is used idiomatically in a sentence.",
        use,
        "## Training",
        f"- Setting: {record.setting.replace('_', '-')}\n"
        f"- Examples: {rows}, of {len(training.expressions):,} expressions\n"
        f"{earlier if before else ''}"
        f"- Combiner: `{record.method}`. {markdown_text(record.reason)}\n"
        f"- Rules: {', '.join(f'`{rule}`' for rule in record.rules.applied) or 'none'}\n"
        f"- Exported with {versions}",
        "## Scores",
        SAMPLE_WARNING * data.is_sample,
        _score_table(spec, data),
        "\n".join(f"- {markdown_text(caveat)}" for caveat in record.caveats),
        "## Members",
        markdown_table(["Member", f1, "Seed", "Parameters that aren't defaults"], _members(spec)),
        "## Pretrained models",
        "These are the models as they were before this training, which `weights/` holds, less any "
        "layers that no member uses. "
        "They are copies, under their own licences. Check those, and that of the training data, "
        "before you pass this folder on. `export.json` lists the training expressions.",
        markdown_table(
            ["Folder", "Model"], ([folder, model.origin] for folder, model in models.items())
        ),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _scores(spec: Spec, data: DataSettings) -> dict[str, Score]:
    record = spec.ensemble
    variants = {"": record.scores} | (
        {", without rules": record.without_rules} if record.rules.applied else {}
    )
    named: dict[str, Score | None] = {}
    chooser, holdout = "train and dev" if data.folds else "dev", "hold-out"
    if record.hold_out_dev:
        chooser, holdout = "training", "held-out dev"
        named[holdout] = record.scores.holdout  # first, as it is the one to quote
    for suffix, scores in variants.items():
        named[f"{chooser}, estimated by folds{suffix}"] = scores.estimated
        named[f"{chooser}, fitted on the same rows{suffix}"] = scores.fitted
        named[f"{holdout}{suffix}"] = scores.holdout
    for baseline in record.baselines:
        named[f"{chooser}, baseline: {baseline.name.replace('_', ' ')}"] = baseline.dev
    return {name: score for name, score in named.items() if score is not None}


def _score_table(spec: Spec, data: DataSettings) -> str:
    """Empty if nothing was scored, as for a model that was trained on all the data."""
    scores, rows = _scores(spec, data), []
    several = any(score.by_corpus for score in scores.values())
    for name, score in scores.items():
        interval = "" if score.low is None else f"{score.low:.3f} to {score.high:.3f}"
        parts = [score.by_language, *[score.by_corpus] * several]
        listed = [", ".join(f"{key} {f1:.3f}" for key, f1 in part.items()) for part in parts]
        rows.append([name, f"{score.f1:.3f}", interval, *listed, f"{score.rows:,}"])
    header = ["Scored on", "Macro F1", "95% interval", "By language", *["By corpus"] * several]
    return markdown_table([*header, "Rows"], rows) if rows else ""


def _members(spec: Spec) -> Iterator[list[str]]:
    configurations = {trial.member: trial.configuration for trial in spec.trials}
    for member in spec.ensemble.members:
        yield [
            member.name,
            f"{member.dev_f1:.3f}" if member.dev_f1 is not None else "no dev",
            str(member.seed),
            changed_parameters(configurations[member.name]),
        ]


def changed_parameters(configuration: Configuration) -> str:
    chosen = {"backbone": configuration.backbone, "head": configuration.head}
    chosen |= configuration.model_dump(exclude_defaults=True)
    return ", ".join(f"{name}={value}" for name, value in chosen.items())


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        header,
        ["---"] * len(header),
        *([markdown_text(cell) for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is. An underscore within a word needs no escape."""
    return re.sub(r"[\\`*\[\]<>|&~]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
