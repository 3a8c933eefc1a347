"""What the benchmarks share."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

UNGAMED = os.environ.get("UNGAMED", str(Path(__file__).parent.parent / "target/release/ungamed"))


def git(repo: Path, *args: str) -> str:
    settings = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    command = ["git", *settings, *args]
    return subprocess.run(command, cwd=repo, check=True, capture_output=True, text=True).stdout


def write(root: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def commit(repo: Path, files: dict[str, str]) -> None:
    write(repo, files)
    git(repo, "init", "--quiet")
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--message", "change")


def last_commits(repo: Path, count: int, skip: int = 0) -> list[str]:
    return git(repo, "rev-list", "--no-merges", "--min-parents=1", f"-{count}", f"--skip={skip}", "HEAD").split()


def audit(folder: Path, *args: str) -> Any:
    """The JSON report, or one whose verdict is `error`."""
    result = subprocess.run([UNGAMED, "diff", *args, "--format", "json"], cwd=folder, capture_output=True, text=True)
    return json.loads(result.stdout) if result.stdout else {"verdict": "error", "findings": []}
