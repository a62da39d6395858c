"""The items that a user names: their keys, and near matches for those that are unknown."""

import fnmatch
import re
from collections.abc import Callable, Collection, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Ref
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.errors import InputError
from tallytree.labels.counting import sections
from tallytree.labels.index import LabelIndex, as_labels, clean_text, distinct

NEAR_CANDIDATES = 20_000


def label_keys(items: Sequence[Hashable], typed: bool) -> Labels:
    """Items as a spool has them. `typed` is whether it has `restore`; if not, 7 means "7"."""
    if not typed:
        return Labels.of(clean_text(str(item)) for item in items)
    from tallytree.labels.keys import Keys

    return Labels.of(map(clean_text, map(Keys().key_of, items)))


def index_of(labels: Labels, typed: bool) -> LabelIndex:
    """Of the labels of results, for keys that are `typed` or not."""
    return LabelIndex(label_keys(labels.values(), True) if typed else labels)


def require_known(keys: Labels, dictionaries: Sequence[Ref]) -> None:
    """Refuse a label that is in no transaction, and suggest some that are."""
    wanted = as_labels(distinct(Spans.of(keys))[0])
    index, known = LabelIndex(wanted), np.zeros(wanted.size + 1, np.bool_)
    candidates: set[str] = set()
    if not wanted.size:
        return
    for labels, counts in sections(dictionaries):
        known[index.find(labels)] = True
        if known[:-1].all():
            return
        if len(candidates) < NEAR_CANDIDATES:
            short = np.flatnonzero(np.diff(labels.offsets) <= 100)
            common = short[np.argsort(-counts[short], kind="stable")[: NEAR_CANDIDATES // 4]]
            candidates.update(labels.take(common).texts())
    raise InputError(_unknown(wanted.texts()[int(known.argmin())], sorted(candidates)))


def near_matches(word: str, texts: Collection[str]) -> list[str]:
    """Up to three: slips of the hand, or else its own words, or else whatever is like it."""
    from difflib import get_close_matches

    return (
        get_close_matches(word, texts, cutoff=0.8)
        or [text for text in word.split() if text in texts]
        or get_close_matches(word, texts)
        or [text for text in texts if word in text]
    )[:3]


def _unknown(key: str, candidates: list[str]) -> str:
    from tallytree.labels.keys import shown

    spelling = {shown(label).strip("'").casefold(): shown(label) for label in candidates}
    word = shown(key).strip("'").casefold()[:200]
    near = near_matches(word, spelling)
    if "=" in word and not any(
        "=" in text for text in spelling if text.startswith(word.partition("=")[0])
    ):
        return (
            f"No transaction holds the item {shown(key)}. A true-or-false column gives just its "
            "name, where it is true; for items such as name=value, pass --layout table."
        )
    hint = f"Did you mean {' or '.join(spelling[text] for text in near)}?" if near else ""
    return f"No transaction holds the item {shown(key)}. {hint or 'Labels are case-sensitive.'}"


def matching(labels: Labels, patterns: Sequence[str]) -> NDArray[np.bool_]:
    """Shell-style. A label also matches itself, whatever marks it holds."""
    exact = list(map(clean_text, patterns))
    match = re.compile(
        "|".join([*map(fnmatch.translate, exact), *(re.escape(own) + r"\Z" for own in exact)])
    ).match
    parts = (labels.section(at, min(at + 4096, labels.size)) for at in range(0, labels.size, 4096))
    return np.array([bool(match(text)) for part in parts for text in part.texts()], bool)


def require_matched(
    option: str,
    patterns: Sequence[str],
    dictionaries: Sequence[Ref],
    restore: Callable[[Labels], Labels] | None,
) -> None:
    """Refuse a pattern that no item matches."""
    left, examples = list(patterns), list[str]()
    for keys, _ in sections(dictionaries) if left else ():
        labels = restore(keys) if restore else keys
        examples = examples or labels.section(0, min(3, labels.size)).texts()
        if not (left := [own for own in left if not matching(labels, [own]).any()]):
            return
    if left:
        raise InputError(
            f"{option}: no item matches {left[0]!r}. A pattern is for the whole label, with * for "
            f"any text and in its letter case. Some items are {', '.join(map(repr, examples))}."
        )
