import pytest
import torch
import transformers

from idiomsearch.data.entities import entities, entity_f1, read_tagged
from idiomsearch.errors import InputError
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.ner import tagger
from tests import tiny

TAGS = ["O", "B-LOC", "I-LOC"]


def test_entity_feature_follows_the_stock_taggers_entities(tmp_path, tiny_examples, monkeypatch):
    folder = tiny.make_backbone(tmp_path, "bert", tags=TAGS)
    model = transformers.AutoModelForTokenClassification.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    expected = []
    for row in tiny_examples.to_pylist():
        encoded = tokenizer(row["target"], return_tensors="pt")
        with torch.no_grad():
            tags = [TAGS[i] for i in model(**encoded).logits[0, 1:-1].argmax(1)]
        first = encoded.char_to_token(row["spans"][0][0]) - 1
        words = {first, first + 1}
        found = [set(range(start, end)) for _, start, end in entities(tags)]
        expected.append(any(entity <= words or words <= entity for entity in found))
    assert len(set(expected)) == 2
    assert (
        tagger.with_entities(tiny_examples, Backbone.pin(folder))["entity"].to_pylist() == expected
    )

    monkeypatch.setattr(tagger, "loaded_tagger", None)  # the second time needs no model
    assert (
        tagger.with_entities(tiny_examples, Backbone.pin(folder))["entity"].to_pylist() == expected
    )


def test_model_without_tags_is_refused_as_a_tagger(backbone):
    with pytest.raises(InputError, match="not a named-entity tagger"):
        tagger.tag_names(Backbone.pin(backbone))


def test_entity_f1_needs_the_type_and_both_ends():
    gold = ["B-PER", "I-PER", "O", "B-LOC", "B-LOC", "B-ORG"]
    predicted = ["B-PER", "O", "O", "I-LOC", "B-LOC", "B-LOC"]
    assert entity_f1([gold], [predicted]) == 2 * 2 / (4 + 4)


@pytest.mark.parametrize(
    "text",
    [
        "-DOCSTART- -X- O O\n\nRed NN x I-LOC\nMoon NN x I-LOC\n# SYM x O\n\n",
        "\ufeff# text = Red Moon #\r\n1\tRed\tB-LOC\t-\t-\r\n2\tMoon\tI-LOC\t-\t-\r\n3\t#\tO\t-\t-",
        "Red\tB-LOC \nMoon\tE-LOC\n#\tO\n",
    ],
    ids=["CoNLL-2003", "Universal NER", "BIOES"],
)
def test_tag_files_read_alike(text, tmp_path):
    (tmp_path / "tags").write_text(text, newline="")
    (sentence,) = read_tagged(str(tmp_path / "tags"))
    assert (sentence.words, sentence.tags) == (("Red", "Moon", "#"), ("B-LOC", "I-LOC", "O"))


def test_bad_tag_is_reported_with_its_line(tmp_path):
    (tmp_path / "tags").write_text("Red B-LOC\nMoon place\n")
    with pytest.raises(InputError, match='line 2: "place" is not an entity tag'):
        read_tagged(str(tmp_path / "tags"))


def test_universal_ner_is_read_whole(public_data):
    file = public_data / "ner" / "pt_bosque-ud-dev.iob2"
    sentences, text = read_tagged(str(file)), file.read_text()
    assert len(sentences) == text.count("# sent_id")
    assert sum(len(entities(sentence.tags)) for sentence in sentences) == text.count("\tB-")
