"""Blocks into HTML (`html`, `svg`, `assets/`), text tables (`tables`) and images (`figures`)."""
