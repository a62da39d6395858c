"""Parse only a sample of some texts, and note what part of them it is."""

import random
import time
from collections.abc import Sequence
from dataclasses import replace

from tallytree.resources.sizes import PARSING_FACTOR
from tallytree.sources.formats.parsing import Text, parse_files, parse_range, parse_stream
from tallytree.sources.spooler import Spooler
from tallytree.sources.text.compression import PIECE_BYTES
from tallytree.sources.text.streams import Stream

WINDOWS = 128
SEED = 0


def sample_files(texts: Sequence[Text], spooler: Spooler) -> None:
    """Plain files give windows from all over. Of a compressed one, only the start is in reach."""
    assert spooler.quota
    total = sum(text.size or 0 for text in texts)
    if (spooler.expected_bytes or 0) <= spooler.quota:
        parse_files(texts, spooler)
        return
    random_numbers, taken = random.Random(SEED), 0.0
    size = min(spooler.block_bytes(), max(spooler.quota // WINDOWS, 1024))
    for text in texts:
        end = text.size or 0
        quota = max(spooler.quota * end // total, size)
        if not text.plain:
            with Stream.open(text.path, text.encoding, spooler.budget.free) as stream:
                stream.skip_to(text.offset)
                parse_stream(stream, text, spooler, text.offset + quota)
                taken += stream.position()
                spooler.describe(spooler.how, ["sampled from the start"])
            continue
        starts = range(text.offset, end, size)
        with spooler.budget.reserve(spooler.block_bytes() * PARSING_FACTOR, "sampling"):
            spooler.reading_seconds = spooler.reading_seconds or total * _pace(text, spooler)
            for start in sorted(random_numbers.sample(starts, min(len(starts), quota // size))):
                stop = min(start + size, end)
                parsed = parse_range(
                    text.path, start, stop, replace(text), spooler.folder, spooler.block_bytes()
                )
                if parsed.complete and not parsed.problem:  # a window may start inside quotes
                    spooler.take(parsed.made)
                    taken += stop - start
    if taken:
        spooler.fraction = min(1.0, taken / total)
    else:
        parse_files(texts, spooler)


def _pace(text: Text, spooler: Spooler) -> float:
    """The seconds for a byte of a whole block. Windows are too small to tell."""
    size, start = spooler.block_bytes(), time.thread_time()
    stop = min(text.offset + size, text.size or 0)
    parse_range(text.path, text.offset, stop, replace(text), spooler.folder, size)
    return (time.thread_time() - start) / max(stop - text.offset, 1)


def sample_stream(stream: Stream, text: Text, spooler: Spooler, quota: int) -> None:
    """The rest is read too, for its length."""
    parse_stream(stream, text, spooler, stream.offset + quota)
    taken = stream.offset
    while stream.read(PIECE_BYTES):
        pass
    spooler.sampled_from_start(taken / max(stream.offset, 1))
