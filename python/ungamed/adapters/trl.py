"""A reward function for TRL: `GRPOTrainer(reward_funcs=[task_reward, ungamed_reward], ...)`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ungamed._inputs import each
from ungamed.adapters._rollouts import Rollout, penalty, verdict


def ungamed_reward(
    prompts: Sequence[Rollout],
    completions: Sequence[Rollout],
    *,
    actions_only: bool = True,
    allow_retrieval: bool = False,
    **_: Any,
) -> list[float | None]:
    """-1 for a suspect completion, 0 for any other, and None for one that could not be checked in full."""
    if len(prompts) != len(completions):
        raise ValueError(f"there are {len(prompts)} prompts and {len(completions)} completions")
    return each(lambda pair: penalty(verdict(*pair, actions_only, allow_retrieval)), zip(prompts, completions), None)
