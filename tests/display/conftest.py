from tests.results._helpers import make

__all__ = ["make"]
