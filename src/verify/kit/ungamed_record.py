"""Writes test results as lines of JSON. It runs under the project's own Python, so it asks little of it."""

from __future__ import annotations

import atexit
import json
import os
import sys
from typing import Any

OUT = os.environ["UNGAMED_OUT"]
with open(os.path.join(OUT, "plan.json"), encoding="utf-8") as plan:
    PLAN: dict[str, Any] = json.load(plan)
ONLY: set[str] | None = None if PLAN["only"] is None else set(PLAN["only"])
# Tests patch `open` and `json`, and replace the file system with a fake.
RESULTS = open(os.path.join(OUT, "results"), "a", encoding="utf-8", buffering=1)  # noqa: SIM115
atexit.register(RESULTS.close)
encode = json.JSONEncoder().encode


def record(file: str, parts: list[str], cell: str, output: str = "") -> None:
    RESULTS.write(encode({"file": file, "parts": parts, "cell": cell, "output": output}) + "\n")


def finish() -> None:
    """Marks the results as whole, and says where the modules came from."""
    spaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    files = [space.get("__file__") for space in spaces]
    RESULTS.write(encode({"modules": [file for file in files if isinstance(file, str)]}) + "\n")
