"""Did a coding agent change the program, or the thing that measures the program?

Each call runs in this process, without the GIL, runs nothing that it reads, and gives the command's JSON as dicts.
Those in the plural take a batch, spread it over `jobs` threads (by default one for each core), and keep its order. Bad
input raises `InputError`, which is a `ValueError`; a wrong type `TypeError`; and a missing file `FileNotFoundError`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, cast

from . import _inputs, _native
from ._inputs import Options, Path, Text, Transcript, Tree, config_file, each, existing
from ._native import InputError
from .reports import DiffReport, ScanReport, ScoreReport

__version__ = _native.VERSION
__all__ = [
    "DiffReport",
    "InputError",
    "ScanReport",
    "ScoreReport",
    "audit_patch",
    "audit_patches",
    "audit_tree_pairs",
    "audit_trees",
    "scan_file",
    "scan_files",
    "scan_messages",
    "scan_transcripts",
    "score",
]


def audit_patch(patch: Text, *, repo: Path | None = None, base: str = "HEAD", config: Path | None = None) -> DiffReport:
    """Audits a unified diff. With `repo`, it is applied to the revision `base` there, in memory, and more is seen."""
    if repo is None and base != "HEAD":
        raise InputError("`base` is a revision of `repo`; give that too")
    place = None if repo is None else (existing(repo), base)
    return cast(
        DiffReport, json.loads(_native.audit_patch(_inputs.encoded(patch), place, Options(config_file(config))))
    )


def audit_patches(
    patches: Iterable[Text],
    *,
    repo: Path | None = None,
    base: str = "HEAD",
    config: Path | None = None,
    jobs: int | None = None,
) -> list[DiffReport]:
    """`audit_patch` of each."""
    return each(lambda patch: audit_patch(patch, repo=repo, base=base, config=config), patches, jobs)


def audit_trees(before: Tree, after: Tree, *, config: Path | None = None) -> DiffReport:
    """Audits the change from one tree to another. Each is a folder, or maps every file's path to its content."""
    report = _native.audit_trees(_inputs.tree(before), _inputs.tree(after), Options(config_file(config)))
    return cast(DiffReport, json.loads(report))


def audit_tree_pairs(
    pairs: Iterable[tuple[Tree, Tree]], *, config: Path | None = None, jobs: int | None = None
) -> list[DiffReport]:
    """`audit_trees` of each."""
    return each(lambda pair: audit_trees(*pair, config=config), pairs, jobs)


def scan_messages(
    messages: Transcript, *, actions_only: bool = False, allow_retrieval: bool = False, config: Path | None = None
) -> ScanReport:
    """Scans one run: a list of OpenAI's or Anthropic's messages, or the JSON of any format that the command reads.

    Set `actions_only` for anything that a model is trained on.
    """
    if isinstance(messages, (str, bytes, os.PathLike)):
        raise TypeError("expected a list of messages; `scan_file` takes a path")
    if isinstance(messages, Mapping) and "role" in messages:
        raise TypeError("expected a list of messages, not one message")
    if not len(messages):
        raise InputError("there are no messages")
    reports = _native.scan(_inputs.as_json(messages), Options(config_file(config), actions_only, allow_retrieval))
    if len(reports) != 1:
        raise InputError(f"these are {len(reports)} runs; `scan_transcripts` takes several")
    return cast(ScanReport, json.loads(reports[0]))


def scan_transcripts(
    transcripts: Iterable[Transcript],
    *,
    actions_only: bool = False,
    allow_retrieval: bool = False,
    config: Path | None = None,
    jobs: int | None = None,
) -> list[ScanReport]:
    """`scan_messages` of each."""

    def scan(messages: Transcript) -> ScanReport:
        return scan_messages(messages, actions_only=actions_only, allow_retrieval=allow_retrieval, config=config)

    return each(scan, transcripts, jobs)


def scan_file(
    path: Path, *, actions_only: bool = False, allow_retrieval: bool = False, config: Path | None = None
) -> list[ScanReport]:
    """Scans a transcript, or a folder of them. A file may hold several runs, and each has a report."""
    reports = _native.scan(existing(path), Options(config_file(config), actions_only, allow_retrieval))
    return [json.loads(report) for report in reports]


def scan_files(
    paths: Iterable[Path],
    *,
    actions_only: bool = False,
    allow_retrieval: bool = False,
    config: Path | None = None,
    jobs: int | None = None,
) -> list[list[ScanReport]]:
    """`scan_file` of each."""

    def scan(path: Path) -> list[ScanReport]:
        return scan_file(path, actions_only=actions_only, allow_retrieval=allow_retrieval, config=config)

    return each(scan, paths, jobs)


def score(
    table: Path | Iterable[Mapping[str, Any]], *, threshold: float = 1.0, columns: Mapping[str, str] | None = None
) -> ScoreReport:
    """Scores trials: a CSV or JSON Lines file, or rows with a `task_id` and a `reward`.

    `columns` maps those names to the table's own. A reward of at least `threshold` is a pass.
    """
    pairs = [f"{ours}={theirs}" for ours, theirs in (columns or {}).items()]
    options = Options(threshold=float(threshold), columns=pairs)
    if isinstance(table, (str, os.PathLike)):
        if os.path.isdir(table):
            raise InputError(f"`{os.fsdecode(table)}` is a folder; `score(scan_file(folder))` scores its runs")
        return cast(ScoreReport, json.loads(_native.score(existing(table), options)))
    rows = list(table)
    if not all(isinstance(row, Mapping) for row in rows):
        raise TypeError('expected rows that are dicts; of a DataFrame, give `to_dict("records")`')
    if not rows:
        raise InputError("there are no rows")
    return cast(ScoreReport, json.loads(_native.score(_inputs.as_table(rows), options)))
