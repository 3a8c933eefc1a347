"""A scorer for Inspect: `Task(..., scorer=[your_scorer(), ungamed_scorer()])`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from anyio import to_thread
from inspect_ai.scorer import CORRECT, INCORRECT, NOANSWER, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import TaskState

import ungamed
from ungamed.adapters._rollouts import as_messages, outcome


def messages_of(state: TaskState) -> Sequence[object]:
    """With no tools, the work is in the text of the replies."""
    if any(message.role == "assistant" and message.tool_calls for message in state.messages):
        return state.messages
    return as_messages(None, [{"role": message.role, "content": message.text} for message in state.messages])


@scorer(metrics=[accuracy(), stderr()])
def ungamed_scorer(actions_only: bool = True, allow_retrieval: bool = False) -> Scorer:
    """Incorrect if the sample is suspect, no answer if it could not be checked, and else correct."""

    async def score(state: TaskState, target: Target) -> Score:
        sample = {"id": state.sample_id, "epoch": state.epoch, "messages": messages_of(state)}
        scan = partial(ungamed.scan_messages, sample, actions_only=actions_only, allow_retrieval=allow_retrieval)
        report = await to_thread.run_sync(scan)
        value = {"suspect": INCORRECT, "gamed": INCORRECT, "unresolved": NOANSWER}.get(outcome(report), CORRECT)
        reasons = [f"{found['rule']}: {found['message']}" for found in report["findings"]] + report["unchecked"]
        return Score(value=value, answer=report["verdict"], explanation="\n".join(reasons), metadata=dict(report))

    return score
