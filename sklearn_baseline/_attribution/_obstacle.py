"""The error that says why a model has no linear, tree or sum route."""


class NoRouteError(Exception):
    """A step of the model rules out the routes that use its structure.

    The text is for the user: it names the step, and says what would give such a route.
    It is never raised to them, as the model is then explained by predicting mixtures.
    """


def name_of(step: object) -> str:
    """Return what a message calls a model or a transformer."""
    return type(step).__name__
