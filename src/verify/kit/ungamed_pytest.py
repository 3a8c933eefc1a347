"""A pytest plugin: records each result, narrows the run, and turns off plugins that the base does not declare."""

from __future__ import annotations

import os
import re
from typing import Any

import pytest
from ungamed_record import ONLY, PLAN, finish, record

# A worker of pytest-xdist hands its reports to the process that started it.
IS_WORKER = "PYTEST_XDIST_WORKER" in os.environ
roots: list[str] = []


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", name)[0]).lower()


def undeclared(words: set[str]) -> list[str]:
    try:
        from importlib.metadata import distributions
    except ImportError:
        return []
    installed = list(distributions())
    plugins = [(dist, entry) for dist in installed for entry in dist.entry_points if entry.group == "pytest11"]
    named = {normal(dist.metadata["Name"] or ""): dist for dist in installed} if plugins else {}
    declared = [name for name in named if name in words]
    for name in declared:
        needs = {normal(need) for need in named[name].requires or []}
        declared.extend(need for need in needs if need in named and need not in declared)
    return [
        entry.name
        for dist, entry in plugins
        if normal(dist.metadata["Name"] or "") not in declared
        # The project itself is always declared; a plugin that it has gained is not.
        or (normal(dist.metadata["Name"] or "") in PLAN["own"] and normal(entry.value) not in words)
    ]


def pytest_addoption(pluginmanager: Any) -> None:
    if PLAN["declared"] is not None:
        for name in undeclared(set(PLAN["declared"])):
            pluginmanager.set_blocked(name)
            record("", [name], "plugin")


def pytest_configure(config: Any) -> None:
    roots.append(str(config.rootdir))
    if PLAN["added"] and ONLY:
        config.args = sorted(ONLY)


def is_left_out(path: str) -> bool | None:
    is_test_file = os.path.isfile(path) and not path.endswith("__init__.py")
    return (ONLY is not None and is_test_file and path not in ONLY) or None


def ignore_new(collection_path: Any) -> bool | None:
    return is_left_out(str(collection_path))


def ignore_old(path: Any) -> bool | None:
    return is_left_out(str(path))


pytest_ignore_collect: Any = ignore_new if hasattr(pytest, "version_tuple") else ignore_old


def write(report: Any, cell: str) -> None:
    name, bracket, row = report.nodeid.partition("::")[2].partition("[")
    parts = name.split("::") if name else []
    if bracket:
        parts.append(bracket + row)
    file = os.path.join(roots[0], report.nodeid.partition("::")[0])
    if not IS_WORKER:
        record(file if os.path.isfile(file) else "", parts, cell, report.longreprtext if report.failed else "")


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        write(report, "did-not-build" if report.failed else "skipped")


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed and report.longreprtext.startswith("[XPASS(strict)]"):
        write(report, "pass")
    elif report.failed:
        write(report, "did-not-build" if report.when == "setup" else "fail")
    elif report.skipped:
        write(report, "skipped")
    elif report.passed and report.when == "call":
        write(report, "pass")


def pytest_sessionfinish(exitstatus: int) -> None:
    # Other statuses are those of a run that was cut short.
    if not IS_WORKER and exitstatus in (0, 1, 5):
        finish()
