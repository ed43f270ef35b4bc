"""Surprise accounting, an open question of the note's section 6. See docs/methods/surprise.md."""

from maxk_core.analysis.surprise.result import Surprise, surprise

__all__ = ["Surprise", "surprise"]
