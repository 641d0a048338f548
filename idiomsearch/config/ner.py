"""The `ner` section of a search space."""

from idiomsearch.config.section import Section


class NerSettings(Section):
    """Named entities: the tagger behind the Entity feature, and NEAMER's NER stage."""

    tagger: str | None = None
    """A Hugging Face token classifier, by name or folder, for the Entity feature."""
