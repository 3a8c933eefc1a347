"""Runs `python -m unittest` with the same arguments, and records each result."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import Any

from ungamed_record import ONLY, PLAN, finish, record

sys.path[0] = os.getcwd()
import unittest  # noqa: E402


def file_of(module: str) -> str:
    """Also of a module that failed to load."""
    loaded = getattr(sys.modules.get(module), "__file__", None)
    places = [loaded] if loaded else [os.path.join(folder, *module.split(".")) + ".py" for folder in sys.path]
    return next((os.path.abspath(place) for place in places if os.path.isfile(place)), "")


def place(test: Any) -> tuple[str, list[str]]:
    kind = type(test)
    if kind.__module__ == "unittest.loader":
        return file_of(test._testMethodName), []
    if kind.__module__ == "doctest":
        return os.path.abspath(test._dt_test.filename or ""), [test.id()]
    if not isinstance(test, unittest.TestCase):
        # As in `setUpClass (module.Class)`.
        owner = test.id().partition("(")[2].rstrip(")")
        module, _, name = owner.rpartition(".")
        return (file_of(owner), []) if "Module" in test.id().split()[0] else (file_of(module), [name])
    return file_of(kind.__module__), [kind.__qualname__, test._testMethodName]


class Result(unittest.TextTestResult):
    def addSuccess(self, test: Any) -> None:
        super().addSuccess(test)
        record(*place(test), "pass")

    def addFailure(self, test: Any, err: Any) -> None:
        super().addFailure(test, err)
        record(*place(test), "fail", self.failures[-1][1])

    def addError(self, test: Any, err: Any) -> None:
        super().addError(test, err)
        (file, parts), output = place(test), self.errors[-1][1]
        record(file, parts, "did-not-build" if len(parts) < 2 or ", in setUp\n" in output else "fail", output)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        super().addSubTest(test, subtest, err)
        if err:
            failed = self.failures if issubclass(err[0], test.failureException) else self.errors
            record(*place(test), "fail", f"{subtest}\n{failed[-1][1]}")

    def addSkip(self, test: Any, reason: str) -> None:
        super().addSkip(test, reason)
        record(*place(getattr(test, "test_case", test)), "skipped")

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        super().addExpectedFailure(test, err)
        record(*place(test), "skipped")

    def addUnexpectedSuccess(self, test: Any) -> None:
        super().addUnexpectedSuccess(test)
        record(*place(test), "pass")


def each(tests: Any) -> Iterator[Any]:
    for test in tests:
        yield from each(test) if isinstance(test, unittest.TestSuite) else [test]


def added(file: str) -> Any:
    top = os.path.dirname(file)
    while os.path.isfile(os.path.join(top, "__init__.py")):
        top = os.path.dirname(top)
    return unittest.TestLoader().discover(os.path.dirname(file), os.path.basename(file), top)


class Runner(unittest.TextTestRunner):
    resultclass: Any = Result

    def run(self, test: Any) -> Any:
        self.failfast = False
        if ONLY is not None:
            tests = each(map(added, sorted(ONLY)) if PLAN["added"] else test)
            test = unittest.TestSuite(one for one in tests if place(one)[0] in ONLY)
        result = super().run(test)
        finish()
        return result


unittest.main(module=None, testRunner=Runner)
