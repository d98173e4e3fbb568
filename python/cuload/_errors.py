class Error(RuntimeError):
    """A refusal by the library. Its text has the message, the hint and the compiler's log."""

    __module__ = "cuload"

    def __init__(self, text: str, cause: str = "internal", message: str = "", hint: str = "", log: str = "", file: str = "",
                 line: int = 0) -> None:
        super().__init__(text)
        self.cause = cause
        self.message = message
        self.hint = hint
        self.log = log
        self.file = file
        self.line = line


class NotFoundError(Error, AttributeError, KeyError):
    """No kernel, variable or member has that name."""

    __module__ = "cuload"

    def __str__(self) -> str:
        return str(self.args[0])  # a KeyError would quote it
