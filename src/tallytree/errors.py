"""The errors that users see. Each message says what, where, and what to do."""

from tallytree.wording import in_python


class TallytreeError(Exception):
    """Base of every error that tallytree raises on purpose."""

    exit_status = 1

    @property
    def message(self) -> str:
        """With the options as the command line spells them."""
        return super().__str__()

    def __str__(self) -> str:
        return in_python(self.message)


class InputError(TallytreeError, ValueError):
    """The input or the options cannot be used."""

    exit_status = 2


class BudgetError(InputError):
    """The memory budget is too small; the message names one that would do."""


class LimitError(InputError):
    """The run would pass --max-results, or the space on a disk."""


class ScratchError(LimitError):
    """The scratch space is too small."""


class RunError(TallytreeError):
    """The run failed: a full disk, a damaged block, a lost worker."""


def cannot_write(path: object, reason: object) -> RunError:
    return RunError(f"Cannot write to {path}: {reason}. Free some space, or use another disk.")


def damaged(where: object) -> RunError:
    return RunError(f"{where} is damaged: a block is missing, cut short or fails its checksum.")


def require_compiled(compiled: bool, module: str) -> None:
    """Refuse to run a kernel as plain Python, which would be a hundred times slower."""
    if not compiled:
        raise ImportError(f"{module} is not compiled. Install the package with `pip install .`.")
