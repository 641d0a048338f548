"""Shows experiments, as a live dashboard (`server`) or as a folder of files (`folder`).

`results` reads an experiment. `views` turn the results into tables, `blocks` and `plots`, which
are plain data, and `render` turns those into HTML and figures.
`site` finds the view for a route.
"""
