"""Make a function's `**options` as plain at run time as its type makes them to an editor."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from functools import cache, wraps
from typing import Any, cast

from tallytree.options import OptionGroup, SequenceReading
from tallytree.wording import in_python


def takes[Function: Callable[..., Any]](keywords: Any) -> Callable[[Function], Function]:
    """`help()` lists the keywords of this TypedDict, and any other is refused."""
    groups = *OptionGroup.__subclasses__(), SequenceReading
    specs = {spec.name: spec for group in groups for spec in fields(group)}
    own = [spec for name, spec in specs.items() if name in keywords.__annotations__]

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        named += [
            inspect.Parameter(spec.name, inspect.Parameter.KEYWORD_ONLY, default=spec.default)
            for spec in own
        ]
        known = [parameter.name for parameter in named]

        @wraps(function)
        def checked(*arguments: Any, **options: Any) -> Any:
            for name in options.keys() - known:
                raise TypeError(_unknown(name, known, function.__qualname__))
            return function(*arguments, **options)

        lines = map(_help_line, own)
        checked.__doc__ = "\n    ".join([f"{inspect.getdoc(function) or ''}\n\nKeywords:", *lines])
        checked.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate


@cache
def _help_line(spec: Field[Any]) -> str:
    return f"{spec.name}: {in_python(spec.metadata['help'])}"


def _unknown(name: str, known: list[str], function: str) -> str:
    from difflib import get_close_matches

    near = get_close_matches(name, known, 1)
    hint = f"Did you mean {near[0]!r}?" if near else "help() lists those that it has."
    return f"{function.removesuffix('.__init__')}() has no keyword {name!r}. {hint}"
