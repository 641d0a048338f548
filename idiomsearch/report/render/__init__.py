"""Blocks into HTML (`html`, `svg`, `assets/`) and images (`figures`)."""
