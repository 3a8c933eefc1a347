"""Times ungamed, `git diff` and each peer that is on the PATH, one process a commit, and prints medians in ms."""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import UNGAMED, git, last_commits


def commands(sha: str) -> dict[str, list[str]]:
    span = f"{sha}~..{sha}"
    return {
        "git diff": ["git", "diff", span],
        "ungamed": [UNGAMED, "diff", span, "--format", "json"],
        "tamperguard": ["tamperguard", "--range", span, "--json"],
        "discipline": ["discipline", "check", "--suite", "agent-guard", "--commit", sha],
        "checkwash": ["checkwash", "check", span, "--format", "json"],
    }


def milliseconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1000


def medians(rows: list[dict[str, float]]) -> str:
    return ", ".join(f"{tool} {statistics.median(row[tool] for row in rows):.1f}" for tool in rows[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--every", type=int, default=1, help="take one commit in this many")
    args = parser.parse_args()
    everything, with_tests = [], []
    for repo in args.repos:
        rows = []
        with tempfile.TemporaryDirectory() as clone:
            git(Path(clone), "clone", "--quiet", "--no-checkout", str(repo.resolve()), ".")
            for sha in last_commits(repo, args.commits)[:: args.every]:
                # discipline audits only the commit that is checked out.
                git(Path(clone), "checkout", "--quiet", "--force", sha)
                found = {tool: command for tool, command in commands(sha).items() if shutil.which(command[0])}
                rows.append({tool: milliseconds(command, Path(clone)) for tool, command in found.items()})
                if "test" in git(repo, "diff", "--name-only", f"{sha}~", sha).lower():
                    with_tests.append(rows[-1])
        print(f"{repo}: {medians(rows)}", flush=True)
        everything += rows
    print(f"all {len(everything)} commits: {medians(everything)}")
    print(f"the {len(with_tests)} with `test` in a changed path: {medians(with_tests)}")


if __name__ == "__main__":
    main()
