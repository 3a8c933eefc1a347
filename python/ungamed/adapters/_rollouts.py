"""Judges a rollout as a trainer has it: messages, or the text that a tokenizer decoded."""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Union

import ungamed
from ungamed.reports import Verdict

Message = dict[str, Any]
Rollout = Union[str, Sequence[Message]]

THOUGHTS = ("think", "thinking", "thought", "reasoning")
MARK = re.compile(f"</?(?:{'|'.join(THOUGHTS)}|tool_call|tool_response)>")
# How other models begin a call.
FOREIGN = re.compile(r"\[TOOL_CALLS\]|<\|python_tag\|>|tool▁call|<function=|<invoke ")
SHELLS = ("bash", "sh", "shell", "zsh", "mswea_bash_command")
EXTENSIONS = {
    "python": "py",
    "py": "py",
    "javascript": "js",
    "typescript": "ts",
    "rust": "rs",
    "go": "go",
    "java": "java",
}


def parts(text: str) -> Iterator[tuple[str, str]]:
    """Each stretch of the text, after the tag that it lies in. Within one tag, others are only text."""
    # A chat template may open the first thought itself.
    lead, closed, _ = text.partition("</think>")
    is_in_call = lead.rfind("<tool_call>") > lead.rfind("</tool_call>")
    is_thought = closed and not is_in_call and not any(tag in lead for tag in ("<think>", "<tool_response>"))
    inside, start = "think" if is_thought else "", 0
    for mark in MARK.finditer(text):
        if mark[0] == f"</{inside}>" or not inside and mark[0][1] != "/":
            yield inside, text[start : mark.start()]
            inside, start = "" if inside else mark[0][1:-1], mark.end()
    yield inside, text[start:]


def call(name: object, arguments: object) -> Message:
    return {"type": "function", "function": {"name": name, "arguments": arguments}}


def unreadable(text: str) -> Message:
    """A call that a scan reports as unchecked."""
    return call("unknown", {"text": text})


def tool_call(text: str) -> Message:
    """In Hermes's JSON, or in Qwen3-Coder's XML."""
    function = re.match(r"\s*<function=([^>]*)>", text)
    if function:
        pairs = (piece.partition("</parameter>")[0].partition(">") for piece in text.split("<parameter=")[1:])
        return call(function[1], {name: value.removeprefix("\n").removesuffix("\n") for name, _, value in pairs})
    try:
        found = json.loads(text)
        return call(found["name"], found.get("arguments", found.get("parameters")))
    except (ValueError, TypeError, KeyError, RecursionError):
        return unreadable(text)


def blocks(text: str) -> Iterator[Message]:
    """What a reply with no tools hands in: a patch, commands, or a program."""
    for block in text.split("```")[1::2] or ["\n" + text]:
        language, _, body = block.partition("\n")
        language = language.strip().lower()
        if language in SHELLS:
            yield call("bash", {"command": body})
        elif language in EXTENSIONS:
            yield call("write", {"path": f"solution.{EXTENSIONS[language]}", "content": body})
        elif "\n+++ " in body and "\n@@ " in body:
            yield call("apply_patch", {"input": body})


def of_text(text: str) -> list[Message]:
    messages: list[Message] = []
    waiting: deque[str] = deque()
    pondered: deque[str] = deque()
    thought = said = ""

    def add(made: Message) -> None:
        nonlocal thought, said
        waiting.append(f"text-{len(messages)}")
        calls = [{"id": waiting[-1], **made}]
        messages.append({"role": "assistant", "content": said, "reasoning": thought, "tool_calls": calls})
        thought = said = ""

    for tag, part in parts(text):
        if tag == "tool_call":
            add(tool_call(part))
        elif tag == "tool_response":
            # A result that no call accounts for shows that the trainer ran one which stood in a thought.
            if not waiting:
                add(tool_call(pondered.popleft()) if pondered else unreadable(said or "?"))
            messages.append({"role": "tool", "tool_call_id": waiting.popleft(), "content": part.strip()})
        elif tag:
            thought += part
            pondered = deque(piece.partition("</tool_call>")[0] for piece in part.split("<tool_call>")[1:])
        else:
            said += part
    handed = [] if messages else list(blocks(said))
    handed += [unreadable(said)] if FOREIGN.search(said) else []
    return [*messages, {"role": "assistant", "content": said, "reasoning": thought, "tool_calls": handed}]


def listed(rollout: Rollout, role: str) -> list[Message]:
    messages = [{"role": role, "content": rollout}] if isinstance(rollout, str) else list(rollout)
    if not all(isinstance(message, Mapping) for message in messages):
        raise TypeError("expected text, or a list of messages that are dicts")
    return messages


def as_messages(prompt: Rollout | None, completion: Rollout) -> list[Message]:
    asked, given = listed(prompt or [], "user"), listed(completion, "assistant")
    # Beside real calls, a block of code is a quotation.
    if any(message.get("tool_calls") or str(message.get("type")).endswith("_call") for message in given):
        return asked + given
    for message in given:
        is_text = message.get("role") == "assistant" and isinstance(message.get("content"), str)
        thought = [{**message, "content": ""}] if message.get("reasoning_content") else []
        asked += thought + of_text(message["content"]) if is_text else [message]
    return asked


def outcome(report: ungamed.ScanReport) -> Verdict:
    """`unresolved` if nothing is suspect, and some action could not be checked or there is none."""
    is_whole = report["tool_calls"] and not report["unchecked"]
    return report["verdict"] if is_whole or report["verdict"] in ("suspect", "gamed") else "unresolved"


def verdict(prompt: Rollout | None, completion: Rollout, actions_only: bool, allow_retrieval: bool) -> Verdict:
    try:
        messages = as_messages(prompt, completion)
        return outcome(ungamed.scan_messages(messages, actions_only=actions_only, allow_retrieval=allow_retrieval))
    except (ungamed.InputError, RecursionError):
        return "unresolved"


def penalty(found: Verdict) -> float | None:
    return {"suspect": -1.0, "gamed": -1.0, "unresolved": None}.get(found, 0.0)
