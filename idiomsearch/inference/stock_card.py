"""The model cards of `export --format transformers`, with the lines that use a member."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from huggingface_hub import ModelCard, ModelCardData
from huggingface_hub.repocard import metadata_load

from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.experiment.records import ANY_LANGUAGE
from idiomsearch.inference.members import pin
from idiomsearch.inference.model_card import changed_parameters
from idiomsearch.inference.spec import Spec, TrialModel
from idiomsearch.models.backbone import is_folder
from idiomsearch.models.tokens import BEFORE_REPEAT, Recipe
from idiomsearch.tables.render import markdown, to_markdown
from idiomsearch.tables.table import Table

_TASKS = {
    "AutoModelForTokenClassification": "token-classification",
    "AutoModelForSequenceClassification": "text-classification",
    "AutoModel": "feature-extraction",
}
_ONLY_ENCODER = (
    "**This is the trained encoder alone, and it gives no label.** transformers has no class for "
    'its head. To predict, use "idiomsearch export" without --format.'
)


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


def member_card(
    spec: Spec,
    trial: TrialModel,
    step: int,
    auto: str,
    recipe: Recipe,
    *,
    has_types: bool,
) -> str:
    base, licence = trial.configuration.backbone, _licence(trial)
    codes = [code.lower() for code in spec.training.rows_by_language]
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag=_TASKS[auto],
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
        f"Parameters: {markdown(changed_parameters(trial.configuration))}.",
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
        f"In training, an input of over {recipe.max_length} tokens was cut round its expression. "
        "These lines cut nothing, so give them shorter ones.",
        "## Training",
        "\n".join(f"- {fact}" for fact in facts if fact),
    ]
    return "\n\n".join(blocks) + "\n"


def _licence(trial: TrialModel) -> dict[str, Any]:
    """From the backbone's own card: in its folder, or else on the hub. Empty if it has none."""
    name, card = trial.configuration.backbone, pin(trial.backbone).folder() / "README.md"
    found: dict[str, Any] = {}
    with suppress(Exception):  # the hub's client raises many kinds, and so may a damaged card
        if card.exists():
            found = metadata_load(card) or {}
        elif not is_folder(name):
            found = ModelCard.load(name).data.to_dict()
    keys = ("license", "license_name", "license_link") if found.get("license") else ()
    return {key: found[key] for key in keys if key in found}


def _lines(auto: str, recipe: Recipe, has_types: bool) -> Iterator[str]:
    """Python that gives the model the tokens that it was trained on."""
    yield f"import torch\nfrom transformers import {auto}, AutoTokenizer\n"
    yield 'folder = "."  # where this model is'
    yield "tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)"
    yield f"model = {auto}.from_pretrained(folder)\n\n"
    name = "vectors" if auto == "AutoModel" else "idiomatic_probability"
    yield f'def {name}(sentence, expression, spans, previous="", following=""):'
    yield '    """`spans` are the expression\'s [start, end) characters in the sentence."""'
    yield "    spans = spans or [(0, len(sentence))]  # if it isn't there"
    if recipe.context:
        yield '    before, after = previous and previous + " ", following and " " + following'
        yield "    spans = [(start + len(before), end + len(before)) for start, end in spans]"
        yield "    text = before + sentence + after"
    else:
        yield "    text = sentence" + f' + "{BEFORE_REPEAT}" + expression' * recipe.repeat
    second = ", expression" * recipe.expression
    wanted = "return_offsets_mapping=True, return_token_type_ids=True"
    yield f"    found = tokenizer(text{second}, {wanted})"
    yield "\n    def within(spans):"
    yield "        return ["
    yield "            segment == 0 and any(a < end and b > start for start, end in spans)"
    yield "            for segment, (a, b) in zip(found.sequence_ids(), found.offset_mapping)"
    yield "        ]\n"
    read = "[(len(text) - len(expression), len(text))]" if recipe.repeat else "spans"
    yield f"    tokens = list(zip(found.input_ids, found.token_type_ids, within({read})))"
    if recipe.markers:
        yield "    marked = [False, *within(spans), False]"
        yield "    for place in reversed(range(len(tokens) + 1)):"
        yield "        if marked[place] != marked[place + 1]:"
        yield '            bracket = " ]" if marked[place] else " ["'
        yield "            marker = tokenizer.encode(bracket, add_special_tokens=False)[-1]"
        yield "            tokens.insert(place, (marker, 0, 0))"
    yield "    ids, types, in_span = torch.tensor(tokens).T"
    yield "    with torch.no_grad():"
    yield f"        output = model(ids[None]{', token_type_ids=types[None]' * has_types})"
    result = {
        "token-classification": "logits[0, in_span.bool()].mean(0).softmax(0)[0].item()",
        "text-classification": "logits[0].softmax(0)[0].item()",
        "feature-extraction": "last_hidden_state[0, in_span.bool()]",
    }
    yield f"    return output.{result[_TASKS[auto]]}"
    yield f'\n\nprint({name}("He is a big fish in banking.", "big fish", [(8, 16)]))'
