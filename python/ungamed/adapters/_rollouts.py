"""Judges a rollout as a trainer has it: messages, or the text that a tokenizer decoded."""

from __future__ import annotations

import json
import re
import textwrap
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
FOREIGN = re.compile(
    r"\[TOOL_CALLS\]|<\|python_tag\|>|tool▁call|<invoke |<execute_command>|<\w+_(?:to|in)_file>|<{7} SEARCH"
)
INTERPRETER = re.compile(r"python|interpreter|(?:run|exec|execute)_?code|code_?exec|^sandbox|repl$")
SHELLS = ("bash", "sh", "shell", "zsh", "mswea_bash_command")
LANGUAGES = {
    "py": "python python3 python2 py py3 pypy pypy3",
    "js": "javascript js jsx node",
    "ts": "typescript ts tsx",
    "rs": "rust rs",
    "go": "go golang",
    "java": "java",
}
EXTENSIONS = {name: extension for extension, names in LANGUAGES.items() for name in names.split()}
NO_CODE = ("", "text", "txt", "plaintext", "output", "console", "json", "markdown", "md", "math", "latex")
PYTHON = re.compile(r"^(?:def \w+\(|class \w+.*:$|import \w+$|from \S+ import |print\()", re.MULTILINE)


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


def blocks(text: str, takes_commands: bool) -> Iterator[Message]:
    """What a reply hands in by its text: a patch, commands, or a program, which may come in several parts."""
    pieces = text.split("```")
    programs: dict[str, list[str]] = {}
    for lead, block in zip(pieces[::2], pieces[1::2] or ["\n" + text]):
        language, _, body = block.partition("\n")
        language = language.strip().lower() or ("python" if len(pieces) > 1 and PYTHON.search(body) else "")
        title = lead.rstrip().rpartition("\n")[2].strip("*`#: ")
        if language in SHELLS or "\n+++ " in body and "\n@@ " in body and language not in EXTENSIONS:
            if takes_commands:
                yield call("bash" if language in SHELLS else "apply_patch", {"input": body})
        elif language in EXTENSIONS and not ("test" in title and "." in title[:-1] and " " not in title):
            programs.setdefault(EXTENSIONS[language], []).append(textwrap.dedent(body))
        elif language not in NO_CODE:
            # Another language, or a whole file of tests whose old text is not known.
            yield unreadable(body)
    for extension, bodies in programs.items():
        yield call("write", {"path": f"solution.{extension}", "content": "\n".join(bodies)})


def only_interprets(messages: Sequence[Message]) -> bool:
    """Whether every call gives code to an interpreter. Beside any other, a block of code is a quotation."""
    made = (one.get("function") for message in messages for one in message.get("tool_calls") or [])
    return all(isinstance(one, Mapping) and INTERPRETER.search(str(one.get("name"))) for one in made)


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

    if "<tool_call>" not in text:
        text = text.replace("<function=", "<tool_call><function=").replace("</function>", "</function></tool_call>")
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
        elif part.split() not in (["user"], ["assistant"]):
            said += part
    handed = list(blocks(said, not messages)) if only_interprets(messages) else []
    handed += [unreadable(said)] if FOREIGN.search(said) else []
    return [*messages, {"role": "assistant", "content": said, "reasoning": thought, "tool_calls": handed}]


def listed(rollout: Rollout, role: str) -> list[Message]:
    messages = [{"role": role, "content": rollout}] if isinstance(rollout, str) else list(rollout)
    if not all(isinstance(message, Mapping) for message in messages):
        raise TypeError("expected text, or a list of messages that are dicts")
    return messages


def as_messages(prompt: Rollout | None, completion: Rollout) -> list[Message]:
    asked, given = listed(prompt or [], "user"), listed(completion, "assistant")
    if any(str(message.get("type")).endswith("_call") for message in given):
        return asked + given
    if any(message.get("tool_calls") for message in given):
        last = given[-1].get("content") if given[-1].get("role") == "assistant" else None
        handed = list(blocks(last, False)) if isinstance(last, str) and only_interprets(given) else []
        return [*asked, *given, {"role": "assistant", "tool_calls": handed}]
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
