"""From bytes to rows of text.

`sources` lists the files under a path. `table.read_rows` opens one with a module of `formats` or
`tagged`, and `columns` gives each column a role. `labels` and `answers` read the labels.
"""
