"""`auto` writes an ordinary search space, from the data, the hardware and the budget."""
