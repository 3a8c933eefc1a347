"""Times `exec`, `sandbox` and `seal` beside what people use in their place. It needs Linux and bubblewrap."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import UNGAMED, commit, git

BUBBLEWRAP = """bwrap --unshare-all --unshare-user --disable-userns --cap-drop ALL --die-with-parent --new-session
    --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64
    --proc /proc --dev /dev --tmpfs /tmp --bind . /app --chdir /app true""".split()
SCRUB = """git remote remove origin
git for-each-ref --format='delete %(refname)' refs/tags refs/remotes | git update-ref --no-deref --stdin
rm -f .git/ORIG_HEAD .git/FETCH_HEAD
git reflog expire --expire=now --all
git gc --quiet --prune=now"""


def medians(commands: dict[str, list[str]], folder: Path, runs: int, prepare: Callable[[], object] = int) -> str:
    """The commands take turns, so that a busy moment costs them alike."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            prepare()
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, stdin=subprocess.DEVNULL, capture_output=True)
            times[name].append((time.perf_counter() - start) * 1000)
    return ", ".join(f"{name} {statistics.median(all_runs):.1f} ms" for name, all_runs in times.items())


def start_up(count: int, image: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        names = [f"tests/p{i // 100}/test_m{i}.py" if i % 5 == 0 else f"src/p{i // 100}/m{i}.py" for i in range(count)]
        commit(Path(folder), {name: f"# {name}\n" + "value = 1\n" * 400 for name in names})
        git(Path(folder), "gc", "--quiet")
        # A file that was written a moment ago cannot be judged by its times.
        time.sleep(3)
        commands = {"exec": [UNGAMED, "exec", "--", "true"]}
        if image:
            commands["podman run"] = f"podman run --rm --pull=never --network none -v .:/app {image} true".split()
        print(f"{count} files: {medians(commands, Path(folder), 15)}", flush=True)
        bare = {"sandbox": [UNGAMED, "sandbox", "--", "true"], "bwrap": BUBBLEWRAP}
        print(f"{count} files: {medians(bare, Path(folder), 100)}", flush=True)


def sealing(repo: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        git(Path(folder), "clone", "--quiet", "--no-local", str(repo.resolve()), "whole")
        git(Path(folder) / "whole", "reset", "--quiet", "--hard", "HEAD~100")
        commands = {
            "seal --in-place": [UNGAMED, "seal", "task", "--in-place"],
            "delete refs and gc": ["sh", "-ec", f"cd task\n{SCRUB}"],
        }

        def prepare() -> None:
            script = "rm -rf task; cp -a whole task; git -C task status; sync"
            subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)

        count = git(Path(folder) / "whole", "rev-list", "--count", "HEAD").strip()
        print(f"{repo}, {count} commits: {medians(commands, Path(folder), 5, prepare)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="*", type=Path, help="repositories to seal, 100 commits before their HEAD")
    parser.add_argument("--image", help="a local podman image that has `true`")
    parser.add_argument("--files", type=int, nargs="*", default=[500, 5000, 50000], help="a fifth of them are tests")
    args = parser.parse_args()
    for count in args.files:
        start_up(count, args.image)
    for repo in args.repos:
        sealing(repo)


if __name__ == "__main__":
    main()
