"""Named entities: `tagger` tags words, for the NER stage and for the Entity feature."""
