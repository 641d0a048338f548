"""Which trial comes next. The `planner` decides, and asks the `sampler` for new configurations."""
