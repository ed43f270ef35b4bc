"""How users hear of a fault in what they gave, and of a doubt about what they get.

A warning is a sentence, which travels in the `warnings` of the result that it is about. Where no
result goes back to the user, `warn` says it. The command line prints what is said.
"""

import sys
import warnings
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from traceback import walk_stack

_PACKAGE = str(Path(__file__).parent)


class MaxKError(ValueError):
    """A fault in what the user gave. The message names the cause and the remedy."""


class MaxKWarning(UserWarning):
    """A reason to doubt a result."""


def warn(sentences: Iterable[str]) -> None:
    """Say each once, as a Python warning from the line that called into this package."""
    files = (frame.f_code.co_filename for frame, _ in walk_stack(sys._getframe()))
    ours = list(takewhile(lambda file: file.startswith(_PACKAGE), files))
    for sentence in dict.fromkeys(sentences):
        warnings.warn(sentence, MaxKWarning, stacklevel=len(ours) + 1)
