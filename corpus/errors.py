"""The root of the errors that are shown to a user."""


class MhlError(Exception):
    """A failure whose message is one line that names the cause and the next step.

    The message never holds a post's text or author, since it may be logged.
    """
