"""The open file that a recording and its streams share. Pickles know it under this module's name."""

from ._native import Handle

__all__ = ["Handle"]
