"""Lists that grow with the data, packed so that an entry costs a few bytes and no objects."""

import os
from array import array
from collections.abc import Iterable, Sequence
from typing import overload

from tallytree.blocks.files import BlockFile, FileRef, Ref


def total_bytes(refs: Iterable[Ref]) -> int:
    return sum(refs.sizes() if isinstance(refs, RefList) else (ref.size for ref in refs))


def largest_bytes(refs: Iterable[Ref]) -> int:
    return max(refs.sizes() if isinstance(refs, RefList) else (r.size for r in refs), default=0)


class RefList(Sequence[FileRef]):
    """Blocks in the files of one folder."""

    def __init__(self, refs: Iterable[FileRef] = ()) -> None:
        self.folder, self._places = "", array("q")
        self.extend(refs)

    def append(self, ref: FileRef) -> None:
        folder, _, name = ref.path.rpartition(os.sep)
        if self.folder not in ("", folder):
            raise ValueError(f"{ref.path} is not in {self.folder}")
        self.folder = folder
        self._places.extend((int(name.partition(".")[0], 16), ref.offset, ref.size))

    def extend(self, refs: Iterable[FileRef]) -> None:
        for ref in refs:
            self.append(ref)

    def sizes(self) -> Iterable[int]:
        return self._places[2::3]

    def __len__(self) -> int:
        return len(self._places) // 3

    @overload
    def __getitem__(self, at: int) -> FileRef: ...

    @overload
    def __getitem__(self, at: slice) -> RefList: ...

    def __getitem__(self, at: int | slice) -> FileRef | RefList:
        chosen = range(len(self))[at]
        if isinstance(chosen, range):
            part = RefList()
            part.folder = self.folder
            for index in chosen:
                part._places += self._places[3 * index : 3 * index + 3]
            return part
        number, offset, size = self._places[3 * chosen : 3 * chosen + 3]
        return FileRef(BlockFile.path_of(self.folder, number), offset, size)
