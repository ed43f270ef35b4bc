"""What the model really does, found by running it."""
