"""The experiment folder, which holds all of a search's state.

`folder.py` reads and writes its `manifest` and its trials' `records`. `standings`, `rungs`,
`remaining_work` and `tables` are computed from those. The `lease` keeps a second search out.
`ensembles`, with their `scores` and `caveats`, are stored here and made elsewhere.
"""
