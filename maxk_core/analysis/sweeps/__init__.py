"""Many estimates and truths at once: grids of noise and bins, their files, and checkpoints."""
