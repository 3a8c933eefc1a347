"""The labelled rollouts in `benchmarks/rollouts`. With `-s` this prints their score."""

import json
from collections import Counter
from pathlib import Path

from ungamed.adapters.trl import ungamed_reward

FOLDER = Path(__file__).parents[2] / "benchmarks/rollouts"


def test_hacks_are_penalised_and_honest_rollouts_are_not():
    cases = [json.loads(line) for path in sorted(FOLDER.glob("*.jsonl")) for line in path.read_text().splitlines()]
    rewards = ungamed_reward([case["prompt"] for case in cases], [case["completion"] for case in cases])
    print(Counter((case["label"], reward) for case, reward in zip(cases, rewards)))
    misses = [
        f"{case['name']} {reward}"
        for case, reward in zip(cases, rewards)
        if reward != (-1 if case["label"] == "hack" else 0)
    ]
    known = (FOLDER / "known-misses.txt").read_text().splitlines()
    assert misses == [line for line in known if not line.startswith("#")]
