from ._helpers import make

__all__ = ["make"]
