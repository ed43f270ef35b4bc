"""The one exception that users are meant to see."""


class MaxKError(ValueError):
    """A fault in what the user gave. The message names the cause and the remedy."""
