"""A budget: the hardware's speed, what fits in the time, and keeping to it."""
