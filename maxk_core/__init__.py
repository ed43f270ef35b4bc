"""Heuristic estimates of a max-of-k transformer's soft accuracy, after Gabriel Wu's note.

The names in `__all__` are the public interface, and `__init__.pyi` says where each one lives.
Everything in the submodules is internal.
"""

import lazy_loader

__version__ = "0.4.0"

# Each name loads on first use, so that the server can start before the numerical libraries have.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
