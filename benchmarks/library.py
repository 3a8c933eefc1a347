"""Patches and transcripts a second: in process and through the command, on one core and on two.

It needs the wheel, and Linux for choosing the cores. Each figure is the best of ten turns.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import ungamed
from common import UNGAMED


def command(*args: str | Path) -> None:
    ran = subprocess.run([UNGAMED, *args, "--format", "json"], cwd="/", stdout=subprocess.DEVNULL)
    assert ran.returncode in (0, 1, 3)


def one_each(patches: list[Path]) -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda path: command("diff", "--patch", path), patches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patches", type=Path, help="a folder with .diff files in it")
    parser.add_argument("transcripts", type=Path, help="a folder of .json files, each of one run")
    args = parser.parse_args()
    paths = sorted(args.patches.resolve().rglob("*.diff"))
    patches = [path.read_bytes() for path in paths] * 5
    runs = [json.loads(path.read_bytes()) for path in sorted(args.transcripts.glob("*.json"))] * 5
    print(f"Mean sizes: {sum(map(len, patches)) // len(patches)} and {len(json.dumps(runs)) // len(runs)} bytes")
    cores = sorted(os.sched_getaffinity(0))
    with TemporaryDirectory() as folder:
        for at, run in enumerate(runs):
            Path(folder, f"{at}.json").write_text(json.dumps({**run, "session_id": str(at)}))
        ways: dict[str, tuple[int, Callable[[], object]]] = {
            "patches, in process": (len(patches), lambda: ungamed.audit_patches(patches)),
            "patches, a command each": (len(paths), lambda: one_each(paths)),
            "transcripts, in process": (len(runs), lambda: ungamed.scan_transcripts(runs)),
            "transcripts, one command": (len(runs), lambda: command("scan", folder)),
        }
        for name, (count, work) in ways.items():
            best = [0.0, 0.0]
            for turn in range(20):
                os.sched_setaffinity(0, cores[: turn % 2 + 1])
                start = time.perf_counter()
                # A new thread, since the module keeps one for each of its callers, on the cores that it began with.
                ThreadPoolExecutor(1).submit(work).result()
                best[turn % 2] = max(best[turn % 2], count / (time.perf_counter() - start))
            print(f"{name}: {best[0]:.0f} and {best[1]:.0f} a second, {best[1] / best[0]:.2f} times")


if __name__ == "__main__":
    main()
