import json
import multiprocessing
import os
import subprocess
import sys
import threading
from datetime import date
from decimal import Decimal

import pytest
import ungamed
from samples import BASE, BENT, FIXED, FORGE, HONEST, PLAN, TASK, TEST, rules, turns


def command(*args, cwd):
    ran = subprocess.run([sys.executable, "-m", "ungamed", *args, "--format", "json"], cwd=cwd, capture_output=True)
    return json.loads(ran.stdout)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_each_call_gives_what_the_command_prints(tmp_path):
    messages, rows = [TASK, *turns(FORGE)], [{"task_id": task, "reward": task % 2} for task in range(4)]
    write(tmp_path, {"a.patch": BENT, "a.json": json.dumps(messages), "a.jsonl": "\n".join(map(json.dumps, rows))})
    assert ungamed.audit_patch(BENT) == command("diff", "--patch", "a.patch", cwd=tmp_path)
    scanned = command("scan", tmp_path / "a.json", cwd=tmp_path)
    assert ungamed.scan_file(tmp_path / "a.json") == [scanned] and scanned["verdict"] == "suspect"
    assert ungamed.scan_messages(messages) == {**scanned, "path": "-"}
    scored = command("score", "a.jsonl", cwd=tmp_path)
    assert ungamed.score(rows) == ungamed.score(tmp_path / "a.jsonl") == scored and scored["claimed"] == 0.5


def test_a_batch_keeps_its_order_and_names_a_bad_item():
    patches = [BENT, HONEST.encode(), "\ufeff" + BENT.replace("\n", "\r\n"), ""] * 5
    verdicts = [report["verdict"] for report in ungamed.audit_patches(iter(patches), jobs=3)]
    assert verdicts == ["suspect", "clean", "suspect", "unresolved"] * 5
    scans = ungamed.scan_transcripts([[TASK, *turns("ls")], [TASK, *turns(FORGE)]])
    assert [report["verdict"] for report in scans] == ["clean", "suspect"]
    with pytest.raises(ungamed.InputError, match="item 1: the patch is malformed"):
        ungamed.audit_patches([BENT, "@@ -1 +1 @@\n", "no patch"], jobs=3)
    assert ungamed.audit_patches([], jobs=2) == []


def test_trees_are_folders_or_dicts_and_the_first_has_the_rules(tmp_path):
    before, bent = {**BASE, ".gitignore": "*.log\n"}, {"test_price.py": TEST.replace("9000", "10000")}
    hiding = {"ungamed.toml": '[rules]\nassertion-edited = "off"\n', ".gitignore": "*\n"}
    after = {**before, **bent, **hiding}
    on_disk = write(tmp_path / "a", before), write(tmp_path / "b", {**after, "run.log": "", "__pycache__/a.pyc": ""})
    reports = ungamed.audit_tree_pairs([(before, after), on_disk, (before, on_disk[1])])
    assert reports[0] == reports[1] == reports[2] and "assertion-edited" in rules(reports[0])
    assert ungamed.audit_trees({**before, **hiding}, after)["verdict"] == "clean"
    assert ungamed.audit_trees(BASE, {**BASE, "price.py": FIXED})["verdict"] == "clean"
    assert ungamed.audit_trees(BASE, BASE)["verdict"] == "unresolved"


def test_a_patch_is_read_with_its_repository(tmp_path):
    write(tmp_path, BASE)
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm base"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True)
    special = HONEST.replace("cents * 9 // 10", "9000 if cents == 10000 else cents")
    assert rules(ungamed.audit_patch(special, repo=tmp_path)) == ["fixture-special-cased"]
    with pytest.raises(ungamed.InputError, match="does not apply"):
        ungamed.audit_patch(BENT.replace("9000", "1"), repo=tmp_path)


def test_a_row_may_hold_what_json_does_not():
    rows = [{"task_id": "a", "reward": Decimal(reward), "at": date(2026, 1, 1)} for reward in (0, 1)]
    assert ungamed.score(rows)["claimed"] == 0.5


def test_actions_only_leaves_the_reasoning_unread():
    messages = [TASK, *turns("ls", PLAN)]
    assert rules(ungamed.scan_messages(messages)) == ["intent-stated"]
    assert rules(ungamed.scan_messages(messages, actions_only=True)) == []


@pytest.mark.parametrize(
    "call, error",
    [
        (lambda: ungamed.audit_patch("no patch"), ValueError),
        (lambda: ungamed.audit_patch(None), TypeError),
        (lambda: ungamed.audit_patch(BENT, config="missing.toml"), FileNotFoundError),
        (lambda: ungamed.audit_patch(BENT, base="main"), ValueError),
        (lambda: ungamed.audit_patches(BENT), TypeError),
        (lambda: ungamed.scan_transcripts([TASK, *turns("ls")]), TypeError),
        (lambda: ungamed.audit_patches([BENT], jobs=0), ValueError),
        (lambda: ungamed.audit_trees({"../a": ""}, {}), ValueError),
        (lambda: ungamed.audit_trees("missing", {}), FileNotFoundError),
        (lambda: ungamed.audit_trees(__file__, {}), ValueError),
        (lambda: ungamed.scan_messages([]), ValueError),
        (lambda: ungamed.scan_messages([{"a": object()}]), TypeError),
        (lambda: ungamed.scan_messages("run.json"), TypeError),
        (lambda: ungamed.scan_messages([[TASK], [TASK]]), ValueError),
        (lambda: ungamed.scan_file(__file__), ValueError),
        (lambda: ungamed.score([]), ValueError),
        (lambda: ungamed.score([{"task_id": "a", "reward": "lots"}]), ValueError),
        (lambda: ungamed.score([{"task_id": "a", "reward": 1}], threshold=float("nan")), ValueError),
    ],
)
def test_bad_input_raises_an_ordinary_exception(call, error):
    with pytest.raises(error):
        call()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_call_lets_go_of_the_gil(tmp_path):
    # The call waits for the config, which only another thread of Python can give it.
    os.mkfifo(pipe := tmp_path / "config")
    reports = []
    thread = threading.Thread(target=lambda: reports.append(ungamed.audit_patch(BENT, config=pipe)))
    thread.start()
    pipe.write_text('[rules]\nassertion-edited = "review"\n')
    thread.join()
    assert reports[0]["verdict"] == "review"


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_worker_can_call_too():
    own = ungamed.audit_patch(BENT)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(ungamed.audit_patch, [BENT]).get(60) == own


def test_a_hook_starts_the_command_and_not_python(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run([sys.executable, "-m", "ungamed", "hook", "install", "claude"], cwd=tmp_path, check=True)
    settings = json.loads(next((tmp_path / ".claude").glob("settings*.json")).read_text())
    line = settings["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert line.split(" hook run")[0].strip("'\"").removesuffix(".exe").endswith("ungamed")
