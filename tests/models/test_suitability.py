import pytest
import transformers

from idiomsearch.config.configuration import Configuration
from idiomsearch.errors import InputError
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.suitability import check_backbone
from tests import tiny


def check(folder, **parameters):
    check_backbone(Backbone.pin(str(folder)), Configuration(backbone=str(folder), **parameters))


@pytest.mark.parametrize("head", ["first_token", "neamer"])
@pytest.mark.parametrize("family", ["gpt2", "llama", "bloom"])
def test_first_token_head_on_a_causal_model_is_refused(family, head, backbones):
    check(backbones(family), head="span")
    with pytest.raises(InputError, match="nothing of the sentence"):
        check(backbones(family), head=head)


@pytest.mark.parametrize("family", ["bert", "rembert", "albert", "deberta-v2", "modernbert"])
def test_first_token_head_on_an_encoder_is_accepted(family, backbones):
    assert check(backbones(family), head="first_token") is None


def test_more_tokens_than_embeddings_are_refused(tmp_path):
    tiny.make_backbone(tmp_path, vocab_size=20)
    with pytest.raises(InputError, match=f"{len(tiny.WORDS) + 4} tokens but only 20 embeddings"):
        check(tmp_path)


def test_an_added_word_needs_an_embedding_and_an_unused_special_token_does_not(tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny.make_backbone(tmp_path))
    tokenizer.add_special_tokens({"mask_token": "<mask>"})
    tokenizer.save_pretrained(tmp_path)
    check(tmp_path)
    tokenizer.add_tokens(["goldmine"])
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="resize_token_embeddings"):
        check(tmp_path)


def test_the_checks_need_no_weights(tmp_path):
    tiny.make_backbone(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(InputError, match="has 3 separate layers"):
        check(tmp_path, train_layers=4)
