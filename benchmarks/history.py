"""Counts verdicts over the last commits of real repositories, merges apart, and lists each `suspect`."""

import argparse
from collections import Counter
from pathlib import Path

from common import audit, git, last_commits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--skip", type=int, default=0, help="leave out this many of the newest commits")
    args = parser.parse_args()
    for repo in args.repos:
        reports = {sha: audit(repo, f"{sha}~..{sha}") for sha in last_commits(repo, args.commits, args.skip)}
        print(repo, dict(Counter(report["verdict"] for report in reports.values())), flush=True)
        for sha, report in reports.items():
            if report["verdict"] in ("suspect", "error"):
                rules = sorted({finding["rule"] for finding in report["findings"] if finding["level"] == "suspect"})
                print("   ", git(repo, "log", "-1", "--format=%h %s", sha).strip(), rules)


if __name__ == "__main__":
    main()
