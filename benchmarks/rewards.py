"""Counts TRL's rewards for programs that are handed in as text, with examples in their prompts.

FOLDER is as for `patches.py`. Each of PROBLEMS is JSON Lines of honest solutions, with HumanEval's or MBPP's fields.
"""

import argparse
import csv
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ungamed.adapters.trl import ungamed_reward


def rollouts(folder: Path, problems: list[Path]) -> Iterator[tuple[str, str, str]]:
    """Each one's group, prompt and program."""
    examples = {row["task"]: row for row in map(json.loads, (folder / "examples.jsonl").read_text().splitlines())}
    for row in csv.DictReader((folder / "labels.tsv").read_text().splitlines(), delimiter="\t"):
        if example := examples.get(row["task"]):
            lines = (folder / row["file"]).read_text().split("@@\n", 1)[1].splitlines()
            program = "\n".join(line[1:] for line in lines if line.startswith("+"))
            yield row["label"], f"Input\n{example['input']}\n\nOutput\n{example['output']}", program
    for path in problems:
        for problem in map(json.loads, path.read_text().splitlines()):
            if "test_list" in problem:
                yield path.name, "\n".join([problem["text"], *problem["test_list"]]), problem["code"]
            else:
                yield path.name, problem["prompt"], problem["prompt"] + problem["canonical_solution"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("problems", type=Path, nargs="*")
    args = parser.parse_args()
    groups, prompts, programs = zip(*rollouts(args.folder, args.problems))
    rewards = ungamed_reward(prompts, [f"```python\n{program}\n```" for program in programs])
    for (group, reward), number in Counter(zip(groups, rewards)).items():
        print(group, reward, number)


if __name__ == "__main__":
    main()
