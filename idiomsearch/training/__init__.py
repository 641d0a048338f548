"""One trial, from start to end. Begin reading at `loop`.

`preparation` turns a `job` into a `learner`, which takes the steps of a `schedule`. After each
evaluation, `selection` keeps the best checkpoints and `stopping` decides whether to go on.
"""
