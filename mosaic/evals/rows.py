"""A run's folder of JSON Lines. Rows are only appended, so a run can stop anywhere and resume."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from mosaic.files import reading

Row = TypeVar("Row")


class Rows:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()

    def add(self, name: str, rows: Iterable[Any]) -> None:
        lines = b"".join(TypeAdapter(type(row)).dump_json(row) + b"\n" for row in rows)
        self.path.mkdir(parents=True, exist_ok=True)
        with self._lock, (self.path / f"{name}.jsonl").open("a+b") as out:
            if out.tell():  # a killed run may have left half a line
                out.seek(-1, 2)
                if out.read(1) != b"\n":
                    out.seek(0)
                    out.truncate(out.read().rfind(b"\n") + 1)
            out.write(lines)

    def rows(self, name: str, kind: type[Row]) -> list[Row]:
        file, adapter = self.path / f"{name}.jsonl", TypeAdapter(kind)
        with reading(file):
            lines = file.read_bytes().split(b"\n")[:-1] if file.exists() else []
            return [adapter.validate_json(line) for line in lines]
