"""The errors that users see. Each message says what, where, and what to do."""


class TallytreeError(Exception):
    """Base of every error that tallytree raises on purpose."""

    exit_status = 1


class InputError(TallytreeError, ValueError):
    """The input or the options cannot be used."""

    exit_status = 2


class BudgetError(InputError):
    """The memory budget is too small; the message names one that would do."""


class LimitError(InputError):
    """The run would pass --max-results or the scratch space."""


class RunError(TallytreeError):
    """The run failed: a full disk, a damaged block, a lost worker."""


def require_compiled(compiled: bool, module: str) -> None:
    """Refuse to run a kernel as plain Python, which would be a hundred times slower."""
    if not compiled:
        raise ImportError(f"{module} is not compiled. Install the package with `pip install .`.")
