"""Turns what callers have into what the native calls take."""

from __future__ import annotations

import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, Union

from ._native import InputError

Path = Union[str, "os.PathLike[str]"]
Text = Union[str, bytes]
Tree = Union[Path, Mapping[str, Text]]
Transcript = Union[Sequence[Any], Mapping[str, Any]]
Item = TypeVar("Item")
Result = TypeVar("Result")


class Options(NamedTuple):
    config: str | None = None
    actions_only: bool = False
    allow_retrieval: bool = False
    threshold: float = 1.0
    columns: Sequence[str] = ()


def existing(path: Path) -> str:
    name = os.fsdecode(path)
    os.stat(name)
    return name


def config_file(path: Path | None) -> str | None:
    return None if path is None else existing(path)


def encoded(text: Text) -> bytes:
    if not isinstance(text, (str, bytes)):
        raise TypeError(f"expected str or bytes, not {type(text).__name__}")
    return text.encode(errors="replace") if isinstance(text, str) else text


def tree(given: Tree) -> str | dict[str, bytes]:
    if isinstance(given, Mapping):
        return {os.fsdecode(path): encoded(text) for path, text in given.items()}
    if not os.path.isdir(existing(given)):
        raise InputError(f"`{os.fsdecode(given)}` is no folder; give a folder, or a dict of its files")
    return existing(given)


def plain(value: Any) -> Any:
    """Takes the messages of SDKs that use pydantic, and the numbers of NumPy and PyTorch."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not JSON")


def as_json(value: Any) -> bytes:
    return json.dumps(value, default=plain).encode()


def as_table(rows: Iterable[Mapping[str, Any]]) -> bytes:
    """Dates, decimals and the like are cells as they print."""

    def cell(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    return "\n".join(json.dumps(dict(row), default=cell) for row in rows).encode()


def each(call: Callable[[Item], Result], items: Iterable[Item], jobs: int | None) -> list[Result]:
    """The results in order. Only the GIL's part of each call is done one at a time."""
    from concurrent.futures import ThreadPoolExecutor

    if isinstance(items, (str, bytes, Mapping)):
        raise TypeError(f"expected a list, not {type(items).__name__}")
    if jobs is not None and jobs < 1:
        raise ValueError("`jobs` must be at least 1")

    def numbered(index: int, item: Item) -> Result:
        try:
            return call(item)
        except (InputError, TypeError) as error:
            raise type(error)(f"item {index}: {error}") from None

    given = list(items)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if jobs == 1 or jobs is None and min(cores, len(given)) <= 1:
        return list(map(numbered, range(len(given)), given))
    waiting = deque(enumerate(given))
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    # A future for each item would wake this thread each time, and it would take the GIL from the workers.
    def work() -> None:
        with suppress(IndexError):
            while not errors:
                index, item = waiting.popleft()
                try:
                    results[index] = numbered(index, item)
                except Exception as error:
                    errors[index] = error

    threads = min(jobs or cores, len(given))
    with ThreadPoolExecutor(max(threads, 1)) as pool:
        try:
            for worker in [pool.submit(work) for _ in range(threads)]:
                worker.result()
        finally:
            waiting.clear()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(given))]
