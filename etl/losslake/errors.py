"""The errors that users see. Each message stands alone, without a traceback."""


class LosslakeError(Exception):
    """Something the user can act on."""


class UsageError(LosslakeError):
    """An argument or a `losslake.toml` is wrong."""


class WarehouseError(LosslakeError):
    """The warehouse is missing, foreign, damaged or too new."""


class LogError(LosslakeError):
    """A file is a log but cannot be read. The message gives the cause; callers add the path."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position


class NotALogError(LosslakeError):
    """A file is known to be something else, so no other format should try it."""

    doubt: str | None = None
    """Set where the file looks like a log all the same: a warning for `problems`."""
