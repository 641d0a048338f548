"""Named entities: `head` tags words, for the NER stage and for the Entity feature's `tagger`."""
