"""A budget: the hardware's speed, and what fits in the time."""
