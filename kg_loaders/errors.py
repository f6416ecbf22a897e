"""The one error that kglink raises for a problem that its user can fix."""


class KglinkError(Exception):
    """The message names the cause and the next step."""
