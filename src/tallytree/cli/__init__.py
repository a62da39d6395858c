"""The command line: a module for each command, loaded only when it is called."""

import atexit
import gc
import io
import math
import os
import re
import signal
import sys
from collections import Counter
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from tallytree.errors import InputError, TallytreeError
from tallytree.resources.progress import printable
from tallytree.resources.system import STOP_SIGNALS, reader_has_left, release_code
from tallytree.units import MIB, parse_bytes
from tallytree.version import __version__

COMMANDS = (
    "mine",
    "rules",
    "sequences",
    "evaluate",
    "plan",
    "generate",
    "scale",
    "load",
    "inspect",
    "report",
    "recommend",
)
MAPPED_IMPORT_BYTES = 80 * MIB
INTERRUPTED, PIPE_CLOSED = 130, 141


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        # Imports make no garbage, and searching them for it would slow both start and exit.
        gc.disable()
        if _stated_memory() < MAPPED_IMPORT_BYTES:
            # With NumPy's code still mapped, the imports alone could pass a small budget.
            import_module("numpy")
            release_code()
        module = import_module(f"tallytree.cli.{name}")
        gc.freeze()
        gc.set_threshold(gc.get_threshold()[0], 20)  # the readers are yet to be imported
        gc.enable()
        return module.command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, words = super().resolve_command(ctx, args)
        if command:
            _refuse_repeats(command, click.Context(command, ctx, name), words)
        return name, command, words

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            _fail("Interrupted.", INTERRUPTED)
        except TallytreeError as error:
            _fail(error.message, error.exit_status)
        except OSError as error:
            if reader_has_left(error):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                _fail("Stopped: the reader of the output closed it early.", PIPE_CLOSED)
            _fail(f"{error.filename or 'The run failed'}: {error.strerror or error}.", 1)
        except MemoryError:
            _fail("The system has less memory to give than --memory. Pass a smaller one.", 1)
        except click.ClickException, click.exceptions.Exit:
            raise
        except Exception as error:
            if os.environ.get("TALLYTREE_TRACEBACK"):
                raise
            _fail(f"The run failed with {error!r}. TALLYTREE_TRACEBACK=1 shows where.", 1)


def _stated_memory() -> float:
    """Before the options can be parsed, which takes the command's imports."""
    with suppress(ValueError):
        if stated := re.search(r"\0--memory[\0=]([^\0]+)", "\0".join(sys.argv)):
            return parse_bytes(stated[1])
    return math.inf


def _refuse_repeats(command: click.Command, ctx: click.Context, words: list[str]) -> None:
    """click would keep the last value."""
    try:
        given = command.make_parser(ctx).parse_args(list(words))[2]
    except click.UsageError:  # which the command reports itself
        return
    for option, times in Counter(given).items():
        one_value = isinstance(option, click.Option) and not option.multiple
        if times > 1 and one_value and (not option.is_flag or option.secondary_opts):  # type: ignore[attr-defined]
            raise InputError(f"{option.opts[-1]} is given {times} times, and takes one value.")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="tallytree %(version)s")
def tallytree() -> None:
    """Frequent itemsets and association rules from data larger than RAM.

    \b
    Examples:
      tallytree plan baskets.csv
      tallytree mine baskets.csv --min-support 1% --memory 256M -o itemsets.csv
      tallytree rules baskets.csv --min-support 1% --min-confidence 0.6
    """


def main() -> None:
    # We use no linear algebra, and its threads would cost start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for number in STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # as the results are, whatever the locale
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="")
    atexit.register(_leave)  # the first to be registered runs last
    try:
        # click would also expand an option's pattern, such as --without-matching "POST*".
        tallytree(prog_name="tallytree", windows_expand_args=False)
    except BaseException as end:
        if not isinstance(end, SystemExit) or end.code:
            atexit.unregister(_leave)
        raise


def _leave() -> None:
    """After a good run. Taking every module apart would add a twentieth to a small one."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def _interrupt(*_: object) -> NoReturn:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # a second one must not cut the clean-up short
    raise KeyboardInterrupt


def _fail(message: str, status: int) -> NoReturn:
    click.echo("\n".join(map(printable, f"tallytree: {message}".split("\n"))), err=True)
    sys.exit(status)
