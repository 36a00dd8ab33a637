"""The error that users are meant to see."""

from collections.abc import Iterable


class RoadstateError(ValueError):
    """A fault in the input or the set-up. Its message is one line: the cause, then the remedy."""


class Question(RoadstateError):
    """A doubt that only the user can settle. Each answer is the flags that settle it, as typed in a shell."""

    def __init__(self, doubt: str, *answers: str) -> None:
        super().__init__(f"{doubt} Give {' or '.join(answers)}." if answers else doubt)
        self.doubt = doubt
        self.answers = answers


def unknown(kind: str, name: object, known: Iterable[str]) -> RoadstateError:
    """The error for a name that is not among the known ones."""
    return RoadstateError(f"Unknown {kind} {name!r}. Use one of: {', '.join(known)}.")


def one_line(error: BaseException) -> str:
    """An error as its cause and its remedy."""
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use less data, or a smaller batch_size."
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror}. Check the path, its permissions and the free space on its disk."
    return " ".join(str(error).split())


def some(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted and cut short, for a message of one line."""
    shown = [repr(str(name)[:40]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
