"""Lines for the journal or the serial console."""


def write(line: str) -> None:
    """Where lines go. A platform may replace it."""
    print(line)


def log(message: str) -> None:
    write(message)


def describe(error: BaseException) -> str:
    """An error in one line."""
    return " ".join(str(error).split()) or type(error).__name__


class Condition:
    """A problem that comes and goes. Only its changes are logged."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self.problem: str | None = None

    def set(self, problem: str | None) -> None:
        if problem != self.problem:
            log(f"{self._subject}: {problem or 'working again'}")
        self.problem = problem
