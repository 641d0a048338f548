"""Each table that is shown in more than one place, built once as a `table.Table`.

`render` writes one as Markdown, CSV or LaTeX. The page and the terminal have their own renderers.
"""
