"""The cells of inputs whose tokens may repeat, and the bounds on their margins."""
