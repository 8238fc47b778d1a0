"""An index in a folder of the person's own. Two clients on one folder would corrupt it.

Chroma maps its files unchecked, and a damaged one kills the process. So a folder is sealed with
checksums when it is closed, and is opened only if they still hold.
"""

import json
import logging
import shutil
import sqlite3
import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from mosaic.errors import StoreError
from mosaic.memory.store.index import VectorIndex
from mosaic.state import Tier

_SEAL = "seal.json"
_HEADER = struct.Struct("<iQQQQQQ")  # hnswlib's, as Chroma 1.5 writes it


class LocalIndex(VectorIndex):
    def __init__(self, home: Path, person: str) -> None:
        super().__init__()
        self._folder, self._in_use = home / "index" / person, home / "open" / person
        self._open: Any = None
        self._failed = self._erased = False

    def is_intact(self) -> bool:
        with suppress(FileNotFoundError):
            return (self._folder / _SEAL).read_bytes() == self._seal()
        return not self._folder.exists()

    def erase(self, tier: Tier, ids: Collection[str]) -> None:
        super().erase(tier, ids)
        self._erased |= bool(ids)

    def close(self) -> None:
        super().close()
        if self._open is None:
            return
        if self._failed:
            self.discard()
            return
        opened, self._open = self._open, None
        opened.close()
        if self._erased:  # its log held the vectors too
            with closing(sqlite3.connect(self._folder / "chroma.sqlite3")) as log:
                log.execute("VACUUM")
            self._erased = False
        for header in self._folder.glob("*/header.bin"):
            _blank_unused_rows(header)
        for path in self._folder.rglob("*"):
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)
        (self._folder / _SEAL).touch(mode=0o600)
        (self._folder / _SEAL).write_bytes(self._seal())
        self._in_use.unlink()

    def discard(self) -> None:
        super().close()
        if self._open is not None:
            self._open.close()
        self._open, self._failed, self._erased = None, False, False
        if self._folder.exists():
            shutil.rmtree(self._folder)
        self._in_use.unlink(missing_ok=True)

    @contextmanager
    def _client(self) -> Iterator[Any]:
        import chromadb

        if self._open is None and not self.is_intact():
            logging.getLogger("mosaic").info(
                "A search index is not as it was left, and is rebuilt."
            )
            self.discard()
        try:
            if self._open is None:
                self._in_use.touch(mode=0o600)
                self._folder.mkdir(mode=0o700, exist_ok=True)
                quiet = chromadb.Settings(anonymized_telemetry=False)
                self._open = chromadb.PersistentClient(self._folder, quiet)
            yield self._open
        except Exception as error:  # it raises bare `Exception`s too
            self._failed = True
            raise StoreError(f"The search index {self._folder} cannot be used: {error}") from error

    def _seal(self) -> bytes:
        files = (path for path in self._folder.rglob("*") if path.is_file() and path.name != _SEAL)
        sums = {
            file.relative_to(self._folder).as_posix(): _checksum(
                file, (stat := file.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns
            )
            for file in files
        }
        return json.dumps(sums, sort_keys=True).encode()


@lru_cache(maxsize=4096)
def _checksum(file: Path, size: int, *changed: int) -> str:
    checksum = 0
    with file.open("rb") as content:
        while block := content.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{size}:{checksum:08x}"


def _blank_unused_rows(header: Path) -> None:
    """Chroma writes a new index's empty rows from uncleared memory, which can hold any text."""
    version, start, most, used, row_bytes, label_at, _ = _HEADER.unpack_from(header.read_bytes())
    widths = {header.with_name("data_level0.bin"): row_bytes, header.with_name("length.bin"): 4}
    sizes = [divmod(file.stat().st_size, width) for file, width in widths.items()]
    whole = all(used <= rows <= most and not rest for rows, rest in sizes)
    if (version, start, row_bytes) != (1, 0, label_at + 8) or not whole:
        raise StoreError("This chromadb writes files that MOSAIC does not know. Install 1.5.")
    for file, width in widths.items():
        with file.open("r+b") as rows:
            rows.seek(used * width)
            if (unused := rows.read()).strip(b"\0"):
                rows.seek(used * width)
                rows.write(bytes(len(unused)))
