"""Surprise accounting, an open question of the note's section 6. See docs/methods/surprise.md."""
