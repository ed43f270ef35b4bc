"""The Tour page's steps and its sandbox."""
