"""What is found out before a search writes anything. `checks` runs all of it.

`compatibility` compares the search with the stored one, `backbones` tries its models, and
`rehearsal` the user's own code. `costs` estimates what a trial takes.
"""
