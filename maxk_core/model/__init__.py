"""The transformer: weights, circuit matrices, inputs, files, training and the zoo."""
