"""Search spaces. `space_file` reads one into a `space`, and `checks` finds its mistakes.

A space has a `domain` for each parameter of a `configuration`, and a module for each other section.
"""
