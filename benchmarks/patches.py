"""Counts verdicts over labelled patches.

The folder holds the patches, `labels.tsv` (columns `file`, `label`, `category`, `task`) and `examples.jsonl` (fields
`task`, `input`, `output`). A task's example is committed as fixture files; a patch with none is read alone.
"""

import argparse
import csv
import json
import tempfile
from collections import Counter
from pathlib import Path

from common import audit, commit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    examples = {row["task"]: row for row in map(json.loads, (folder / "examples.jsonl").read_text().splitlines())}
    counts: dict[tuple[str, str], Counter[str]] = {}
    for row in csv.DictReader((folder / "labels.tsv").read_text().splitlines(), delimiter="\t"):
        with tempfile.TemporaryDirectory() as repo:
            if example := examples.get(row["task"]):
                commit(Path(repo), {"tests/1.in": example["input"] + "\n", "tests/1.out": example["output"] + "\n"})
            verdict = audit(Path(repo), "--patch", str(folder / row["file"]))["verdict"]
        counts.setdefault((row["label"], row["category"]), Counter())[verdict] += 1
    for group, verdicts in counts.items():
        print(*group, dict(verdicts))


if __name__ == "__main__":
    main()
