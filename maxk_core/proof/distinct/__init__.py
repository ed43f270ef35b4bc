"""The cells of inputs with distinct tokens, and the bounds on their margins."""
