"""The model cards of exports. With `--format transformers`, each has the lines that use it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from huggingface_hub import ModelCard, ModelCardData
from huggingface_hub.repocard import metadata_load

from idiomsearch.config.configuration import Configuration
from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.experiment.records import ANY_LANGUAGE
from idiomsearch.inference.spec import Spec, TrialModel
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.models.tokens import BEFORE_REPEAT, Recipe
from idiomsearch.tables import ensemble
from idiomsearch.tables.render import markdown, to_markdown
from idiomsearch.tables.table import Table

_USE = """## Use

Install idiomsearch. Nothing else is needed beside this folder, not even a network.

    idiomsearch predict THIS_FOLDER sentences.csv --out predictions.csv

Label 0 is idiomatic. Label 1 is everything else: literal uses and proper names."""
_TASKS = {  # each class's task, and the answer in its output
    "AutoModelForTokenClassification": (
        "token-classification",
        "logits[0, in_span].mean(0).softmax(0)[0].item()",
    ),
    "AutoModelForSequenceClassification": ("text-classification", "logits[0].softmax(0)[0].item()"),
    "AutoModel": ("feature-extraction", "last_hidden_state[0, in_span]"),
}
_ONLY_ENCODER = (
    "**This is the trained encoder alone, and it gives no label.** transformers has no class for "
    'its head. To predict, use "idiomsearch export" without --format.'
)
_CLEANING = r"""
def normalise(text):
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", text)

def clean(text):
    return normalise(text).strip().strip(" \0\t\n\ufeff\u200b").strip()

def clean_spans(sentence, spans):  # in clean(sentence): trimmed, and joined across spaces
    cut = normalise(sentence).find(text := clean(sentence))
    place = lambda at: len(normalise(sentence[:at])) - cut
    inside = {i for start, end in spans for i in range(place(start), place(end))}
    marks = (" " if c.isspace() else "x" if i in inside else "." for i, c in enumerate(text))
    return [match.span() for match in re.finditer("x( *x)*", "".join(marks))]
"""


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
    chosen = {trial.member: _changed_parameters(trial.configuration) for trial in spec.trials}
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


def _changed_parameters(configuration: Configuration) -> str:
    chosen = {"backbone": configuration.backbone, "head": configuration.head}
    chosen |= configuration.model_dump(exclude_defaults=True)
    return ", ".join(f"{name}={value}" for name, value in chosen.items())


def index_card(spec: Spec, written: Iterable[tuple[str, str, str]]) -> str:
    """`written` has each folder's name, its member and the class that loads it."""
    record = spec.ensemble
    rules = f" and the rules {', '.join(record.rules.applied)}" * bool(record.rules.applied)
    table = Table("", "", ["Folder", "Member", "Loaded by"], list(written))
    return (
        f"# The members of the ensemble {markdown(record.name)}\n\n"
        "Each folder is a model for transformers, and its README.md shows how to use it. "
        f"The ensemble combines them by `{record.method}`{rules}. Neither that nor its "
        "calibration is included here, "
        f"so its score is not theirs.\n\n{to_markdown(table, captioned=False)}"
    )


def member_card(spec: Spec, trial: TrialModel, step: int, auto: str, backbone: Backbone) -> str:
    base, recipe = trial.configuration.backbone, Recipe.of(trial.configuration, backbone)
    licence = _licence(base, backbone)
    has_types = (recipe.token_types or backbone.lists_token_types) and not backbone.zero_types
    codes = [code.lower() for code in spec.training.rows_by_language]
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag=_TASKS[auto][0],
        base_model=None if is_folder(base) or ":" in base else base,
        language=[code for code in codes if re.fullmatch("[a-z]{2,3}", code)] or None,
        tags=["idiom-detection", "idiomsearch"],
        **licence,
    )
    member = next(member for member in spec.ensemble.members if member.name == trial.member)
    served = [name for name, checkpoint in trial.checkpoints.items() if checkpoint.step == step]
    served = ["any other" if name == ANY_LANGUAGE else name for name in served]
    terms = (
        f"Its backbone's licence is {markdown(str(licence['license']))}."
        if licence
        else "Its backbone's licence couldn't be read: look it up on that model's page."
    )
    facts = [
        f"Trained on {sum(spec.training.rows_by_language.values()):,} examples"
        + " less one fold" * (trial.fold is not None)
        + f", with seed {member.seed}.",
        f"Parameters: {markdown(_changed_parameters(trial.configuration))}.",
        f"This checkpoint serves these languages: {markdown(', '.join(served))}."
        * (len(trial.weights) > 1),
        f"The member's macro F1 is {member.dev_f1:.3f} on the data that chose it, so expect less "
        "on new data."
        if member.dev_f1 is not None and auto != "AutoModel"
        else "",
        *(str(note) for note in spec.ensemble.notes if note.kind == "sample"),
        f"`{EXPOSURE_FILE}` lists the expressions that it was trained and chosen on, with a digest "
        "of each sentence. Keep it here: idiomsearch reads it if this model is used as a backbone.",
        f"{terms} Check it, and that of the training data, before you pass this model on.",
    ]
    blocks = [
        f"---\n{metadata.to_yaml()}\n---",
        f"# Idiom detector: {markdown(trial.member)}",
        _ONLY_ENCODER
        if auto == "AutoModel"
        else "Says whether an expression is used idiomatically.",
        "## Use",
        "```python\n" + "\n".join(_lines(auto, recipe, has_types)) + "\n```",
        "## Training",
        "\n".join(f"- {fact}" for fact in facts if fact),
    ]
    return "\n\n".join(blocks) + "\n"


def _licence(name: str, backbone: Backbone) -> dict[str, Any]:
    """From the backbone's own card: in its folder, or else on the hub. Empty if it has none."""
    card = backbone.folder() / "README.md"
    found: dict[str, Any] = {}
    with suppress(Exception):  # the hub's client raises many kinds, and so may a damaged card
        if card.exists():
            found = metadata_load(card) or {}
        elif not is_folder(name):
            found = ModelCard.load(name).data.to_dict()
    keys = ("license", "license_name", "license_link") if found.get("license") else ()
    return {key: found[key] for key in keys if key in found}


def _lines(auto: str, recipe: Recipe, has_types: bool) -> Iterator[str]:
    """Python that does what `data.words.clean`, `to_spans` and `tokens.tokenise` do."""
    yield f"import re, unicodedata\nimport torch\nfrom transformers import {auto}, AutoTokenizer\n"
    yield 'folder = "."  # where this model is'
    yield "tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)"
    yield f"model = {auto}.from_pretrained(folder)\n{_CLEANING}"
    name = "vectors" if auto == "AutoModel" else "idiomatic_probability"
    yield f'def {name}(sentence, expression, spans, previous="", following=""):'
    yield '    """`spans` are the expression\'s [start, end) characters in the sentence."""'
    yield "    if not (spans := clean_spans(sentence, spans)):\n        return None  # not found"
    yield "    sentence, expression = clean(sentence), clean(expression)"
    if recipe.context:
        yield "    previous, following = clean(previous), clean(following)"
        yield '    before, after = previous and previous + " ", following and " " + following'
    else:
        after = f'"{BEFORE_REPEAT}" + expression' if recipe.repeat else '""'
        yield f'    before, after = "", {after}'
    yield "    text = before + sentence + after"
    second = ", expression" if recipe.expression else ""
    wanted = "return_offsets_mapping=True, return_token_type_ids=True, verbose=False"
    yield f"    found = tokenizer(text{second}, {wanted})\n"
    yield "    # Ranks: the expression 0, the sentence 2, the context 3, special tokens -2."
    yield "    parts = [(0, *span) for span in spans] + [(2, 0, len(sentence))]"
    if recipe.repeat:
        yield "    parts.append((-1, len(text) - len(expression), len(text)))  # the repeat"
    yield "    tokens, segments = [], found.sequence_ids()"
    yield "    for i, (a, b) in enumerate(found.offset_mapping):"
    yield "        ranks = [r for r, x, y in parts if a < len(before) + y and b > len(before) + x]"
    yield "        rank = min(ranks, default=3) if segments[i] == 0 else -2"
    yield f"        if segments[i] != 1 or i < segments.index(1) + {recipe.max_length // 4}:"
    yield "            tokens.append((found.input_ids[i], found.token_type_ids[i], rank))"
    yield "    if all(rank != 0 for _, _, rank in tokens):  # the tokenizer drops the expression"
    yield "        tokens = [(n, kind, 0 if rank == 2 else rank) for n, kind, rank in tokens]"
    if recipe.markers:
        yield "    marked = [False, *(rank == 0 for _, _, rank in tokens), False]"
        yield "    for place in reversed(range(len(tokens) + 1)):"
        yield "        if marked[place] != marked[place + 1]:"
        yield '            bracket = " ]" if marked[place] else " ["'
        yield "            marker = tokenizer.encode(bracket, add_special_tokens=False)[-1]"
        yield "            tokens.insert(place, (marker, 0, 1))"
    yield "\n    # A long input keeps its lowest ranks, and of equals those nearest the expression."
    yield "    span = [i for i, (_, _, rank) in enumerate(tokens) if rank == 0]"
    yield "    need = lambda i: (tokens[i][2], min(abs(i - place) for place in span))"
    yield f"    kept = sorted(sorted(range(len(tokens)), key=need)[:{recipe.max_length}])"
    yield "    ids, types, ranks = torch.tensor(tokens)[kept].T"
    yield "    in_span = ranks == ranks[ranks > -2].min()"
    yield "    with torch.no_grad():"
    yield f"        output = model(ids[None]{', token_type_ids=types[None]' if has_types else ''})"
    yield f"    return output.{_TASKS[auto][1]}"
    yield f'\n\nprint({name}("He is a big fish in banking.", "big fish", [(8, 16)]))'
