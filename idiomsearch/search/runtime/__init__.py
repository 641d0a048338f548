"""The parts of a running search that need no Ray.

The `trial_loop` takes jobs from the `driver`, and gives it the news that an executor brings.
`worker` is what runs in the process that trains, which for `inline` is this one.
"""
