"""A chart on its way out: files, captions and commands."""
