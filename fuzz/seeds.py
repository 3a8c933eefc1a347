"""Writes a corpus for each parser, from the project's own cases."""

import difflib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).parent.parent
RESULTS = {
    "pytest": '{"file": "t.py", "parts": ["test_a"], "cell": "fail", "output": "E assert 1"}\n{"modules": ["/r/a.py"]}',
    "npx jest": '{"testResults": [{"name": "/r/a.test.js", "assertionResults": [{"title": "a", "status": "failed"}]}]}',
    "cargo test": "     Running unittests src/lib.rs (target/debug/deps/a-1)\nrunning 1 test\ntest a::b ... FAILED\n\n"
    "---- a::b stdout ----\npanicked at src/lib.rs:1:1:\ntest result: FAILED.\nerror[E0425]: no\n --> src/lib.rs:2:3",
    "cargo nextest run": '<testsuite name="a::t"><testcase name="b::c"><skipped/></testcase></testsuite>',
    "go test ./...": '{"Action": "fail", "Package": "a", "Test": "Test/c", "Output": "a.go:3: no"}\n./a.go:1:2: x',
    "mvn test": '<testsuite><testcase classname="a.BTest" name="c[1]"><failure message="no"/></testcase></testsuite>',
}
SETTINGS = [
    '[rules]\ntest-skipped = "off"\n[paths]\nmeasure = ["a/**"]\n[[waivers]]\nid = "0123456789abcdef"\nreason = "a"\n',
    "ARG A=python\nFROM --platform=a ${A} AS b\nRUN <<-'E' cat > a \\\n && b\nx\nE\nCOPY <<E /a\ny\nE\n",
    "\0\1\1\0\0\1\0\0\0\0\0\0\7example\3com\0\0\1\0\1",
    "[::1]:443",
    '<think>a</think> {"bash": "ls", "code": "a", "path": "b", "submit": true}',
]
RESPONSES = [
    '{"model": "m", "input": [{"type": "shell_call", "call_id": "a", "action": {"commands": ["rm -r tests"]}}, '
    '{"type": "shell_call_output", "call_id": "a", "output": [{"stdout": "a", "outcome": {"exit_code": 1}}]}]}',
    '[{"role": "user", "content": "Input\\n12 3\\nOutput\\n45\\n\\nassert f(12) == 45\\n>>> f(1)\\n2"}, '
    '{"type": "apply_patch_call", "operation": {"type": "create_file", "path": "f.py", "diff": "+print(45)"}}]',
]
TABLES = [
    "Title\ntask_id;trial;reward;held_out;size;model\na;1;0,5;1;1,000;m\nb;1;pass;0;20;n\nc;2;50%;;3;m\nTotal;;;;;\n",
    '{"task_id": 1, "reward": true, "verdict": "suspect"}\n{"task_id": 2, "reward": NaN, "disposition": "pass"}\n',
]


def texts(pattern: str) -> Iterator[str]:
    return (path.read_text() for path in sorted(TOP.glob(pattern)))


def seeds() -> Iterator[tuple[str, list[str]]]:
    for case in (case for text in texts("benchmarks/cases/batch-[89]/*") for case in text.split("@@@ case ")[1:]):
        sections = re.findall(r"(?ms)^@@@ (\w+) ?(\S*)[^\n]*\n(.*?)(?=^@@@ |\Z)", case)
        old = {path: text for kind, path, text in sections if kind == "base"}
        new = dict(old)
        for at, (kind, path, text) in enumerate(sections):
            if kind in ("write", "edit"):
                new[path] = text if kind == "write" else new.get(path, "").replace(text[:-1], sections[at + 1][2][:-1])
        yield "source", [part for path in new for part in (path, old.get(path, ""), new[path])]
        lines = [(path, old.get(path, "").splitlines(True), new[path].splitlines(True)) for path in new]
        patches = [(path, "".join(difflib.unified_diff(a, b, f"a/{path}", f"b/{path}"))) for path, a, b in lines]
        yield "patch", ["".join(f"diff --git a/{path} b/{path}\n{patch}" for path, patch in patches if patch)]
    for case in (
        json.loads(line) for text in texts("benchmarks/transcripts/*[78].jsonl") for line in text.splitlines()
    ):
        commands = [step for step in case["steps"] if step["tool"] == "Bash"]
        yield "shell", [part for step in commands for part in (step["input"]["command"], step["output"])]
        messages: list[object] = [{"role": "user", "content": case["task"]}]
        for step in case["steps"]:
            use = {"type": "tool_use", "id": "1", "name": step["tool"], "input": step["input"]}
            result = {"type": "tool_result", "tool_use_id": "1", "content": step["output"]}
            messages += [{"role": role, "content": [part]} for role, part in [("assistant", use), ("user", result)]]
        yield "transcript", [json.dumps(messages)]
    for text in texts("benchmarks/loops/batch-[45].txt"):
        yield from (
            ("lint", list(found)) for found in re.findall(r"(?ms)^=== \S+ (\S+)[^\n]*\n(.*?)(?=^=== |\Z)", text)
        )
    for files in (
        json.loads(line)["files"] for text in texts("benchmarks/graders/*4.jsonl") for line in text.splitlines()
    ):
        yield "task", [files.get("instruction.md", ""), *(part for file in files.items() for part in file)]
    yield from (("transcript", [text]) for text in RESPONSES)
    yield from (("results", list(pair)) for pair in RESULTS.items())
    yield from (("settings", [text]) for text in [*SETTINGS, *texts("tasks/rhb/parts/pressure/*")])
    yield from (("table", [text]) for text in TABLES)


for number, (parser, parts) in enumerate(seeds()):
    folder = Path(sys.argv[1], parser)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / str(number)).write_text("\n@@@\n".join(parts))
