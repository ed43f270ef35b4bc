"""Where an estimate's error comes from: which step, which presumption, which missing condition."""
