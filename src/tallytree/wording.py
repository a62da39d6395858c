"""Messages are written with the command line's options. Python's callers read them as keywords."""

import re

# A word after an option that goes on with the sentence, and is not its value.
PROSE = (
    "allows?|and|as|ask|both|compares|do|does|for|goes|has|if|is|keeps|leaves|left|limits|must|"
    "names|needs|of|or|ranks|reaches|takes|to|too|with|work|would|writes"
)
SWITCHES = ("again", "count", "header", "new-orders", "no-quantity", "non-redundant", "verify")
QUOTED = r"""(?<!\w)'[^'\n]*'(?:"'"'[^'\n]*')*|(?<!\w)"[^"\n]*\""""
SWITCH = rf"--(no-header|{'|'.join(SWITCHES)})(?![\w-])"
WORD = r"(?!--)(?:[^\s,;:)]|[,:](?=\S))*[^\s,;:.)]"
OPTION = rf"{SWITCH}|--([a-z]+(?:-[a-z]+)*)(?: ({QUOTED}|(?!(?:{PROSE})\b){WORD}))?"
PLACEHOLDERS = ("K", "N", "COL", "DIR", "ITEM", "CHAR", "NAME", "SIZE", "TEXT")


def in_python(message: str) -> str:
    """`--layout long --id 1` becomes `layout='long', id=1`. Quoted labels stay as they are."""
    if "--" not in message:
        return message
    return re.sub(rf"{QUOTED}|(?<![^\s(])(?:{OPTION})(?: (?:{OPTION}))*", _keywords, message)


def _keywords(options: re.Match[str]) -> str:
    if not options[0].startswith("--"):
        return options[0]
    given: dict[str, list[str]] = {}
    for switch, name, value in re.findall(OPTION, options[0]):
        if switch == "no-header":
            given["header"] = ["False"]
        else:
            given.setdefault(switch or name, []).append("True" if switch else _literal(value))
    return ", ".join(
        f"{name.replace('-', '_')}{'_' * (name == 'with')}="
        + (f"[{', '.join(values)}]" if values[1:] else values[0])
        for name, values in given.items()
    )


def _literal(value: str) -> str:
    if not value or value in PLACEHOLDERS or re.fullmatch(r"[1-9]\d*|0|\d+\.\d+", value):
        return value
    return repr(value[1:-1].replace("'\"'\"'", "'") if value[0] in "'\"" else value)
