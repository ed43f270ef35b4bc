"""Running long work: progress and stopping, the cache, and worker processes."""
