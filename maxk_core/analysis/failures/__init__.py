"""Where a model fails: the kinds of input that hold its mistakes, and its worst inputs."""
