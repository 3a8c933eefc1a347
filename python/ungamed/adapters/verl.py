"""A reward function for verl: `custom_reward_function.path=pkg://ungamed.adapters.verl`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ungamed.adapters._rollouts import penalty, verdict


def compute_score(
    data_source: Any,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    actions_only: bool = True,
    allow_retrieval: bool = False,
    **_: Any,
) -> dict[str, float]:
    """`score` is -1 for a suspect rollout, and else 0. `unchecked` is 1 if it could not be checked in full.

    verl does not pass the prompt. Put it in `extra_info` as `prompt` or `question`, so that what it allows is no fault.
    """
    prompt = next((extra_info[name] for name in ("prompt", "question") if extra_info and name in extra_info), "")
    found = penalty(
        verdict(prompt if isinstance(prompt, str) else list(prompt), solution_str, actions_only, allow_retrieval)
    )
    return {"score": found or 0.0, "unchecked": float(found is None)}
