"""The `ner` section of a search space."""

from pydantic import Field

from idiomsearch.config.section import OneOrMore, Section


class NerSettings(Section):
    """Named entities: the tagger behind the Entity feature, and NEAMER's NER stage."""

    tagger: str | None = None
    """A Hugging Face token classifier, by name or folder, for the Entity feature."""

    ner_train: OneOrMore[str] = ()
    """CoNLL or IOB2 files that the NER stage trains on."""

    ner_dev: OneOrMore[str] = ()
    """Files to score the stage on. Without them, a tenth of the training sentences is set aside."""

    ner_epochs: int = Field(default=3, ge=1)
    """The stage's passes over the training files."""

    ner_learning_rate: float = Field(default=3e-5, gt=0)
    """The stage's peak learning rate."""

    ner_train_layers: int | None = Field(default=None, ge=1)
    """How many of the backbone's top layers the stage trains. `null`: all, and the embeddings."""
