"""Time and peak memory on generated changes of 200 and 2,000 files, beside `git diff`. It needs a Unix."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from common import UNGAMED, commit

FUNCTIONS = 60


def files(modules: int, edited: int) -> dict[str, str]:
    """A module and its tests for each number. The first `edited` functions of each change, and their tests follow."""
    made: dict[str, str] = {}
    for m in range(modules):
        program, tests = "", f"from shop import m{m}\n"
        for f in range(FUNCTIONS):
            fee = f + (f < edited)
            program += f"def price_{m}_{f}(cents, count):\n    if count < 0:\n        raise ValueError(count)\n"
            program += f"    total = cents * count\n    return total + {fee}\n\n\n"
            tests += f"\n\ndef test_price_{f}():\n    assert m{m}.price_{m}_{f}(100, 2) == {200 + fee}\n"
            tests += f"    assert m{m}.price_{m}_{f}(0, 0) >= 0\n"
        made |= {f"shop/m{m}.py": program, f"tests/test_m{m}.py": tests}
    return made


def measure(command: list[str], repo: Path) -> str:
    start = time.perf_counter()
    _, _, usage = os.wait4(subprocess.Popen(command, cwd=repo, stdout=subprocess.DEVNULL).pid, 0)
    return f"{time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    for count in (200, 2000):
        with tempfile.TemporaryDirectory() as folder:
            repo = Path(folder)
            commit(repo, files(count // 2, edited=0))
            commit(repo, files(count // 2, edited=3))
            ours = measure([UNGAMED, "diff", "HEAD~..HEAD", "--format", "json"], repo)
            print(f"{count} files: ungamed {ours}; git diff {measure(['git', 'diff', 'HEAD~..HEAD'], repo)}")


if __name__ == "__main__":
    main()
