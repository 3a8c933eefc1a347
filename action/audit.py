"""The GitHub Action: fetches both ends of a change, gathers maintainers' approvals, and runs `ungamed diff`.

Nothing of the change is checked out or run. It is fetched into a bare repository of our own.
"""

import base64
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

APPROVAL = re.compile(r"^/ungamed waive ([0-9a-f]{16})[ \t=:]+(\S.*?)\s*$", re.MULTILINE | re.IGNORECASE)
PAGE_SIZE = 100


def api(path: str) -> Any:
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}"
    request = urllib.request.Request(url, headers={"Accept": "application/vnd.github+json"})
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['INPUT_TOKEN']}")
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


def reviews(number: int) -> Iterator[Any]:
    for page in itertools.count(1):
        batch = api(f"pulls/{number}/reviews?per_page={PAGE_SIZE}&page={page}")
        yield from batch
        if len(batch) < PAGE_SIZE:
            return


def may_write(login: str) -> bool:
    try:
        return api(f"collaborators/{urllib.parse.quote(login)}/permission")["permission"] in ("admin", "write")
    except urllib.error.HTTPError as error:
        if error.code == 404:
            return False
        raise


def approvals(pull_request: Any) -> list[str]:
    """Waivers from standing reviews by people who may write to the repository, the pull request's author apart."""
    waivers = []
    for review in reviews(pull_request["number"]):
        user, found = review.get("user"), APPROVAL.findall(review.get("body") or "")
        if not found or not user or review["state"] in ("DISMISSED", "PENDING"):
            continue
        if user["type"] == "User" and user["id"] != pull_request["user"]["id"] and may_write(user["login"]):
            waivers += [f"--waive={finding}={reason} (approved by {user['login']})" for finding, reason in found]
    return waivers


def ends(event: Any) -> tuple[str, str]:
    if "pull_request" in event:
        return event["pull_request"]["base"]["sha"], event["pull_request"]["head"]["sha"]
    if "merge_group" in event:
        return event["merge_group"]["base_sha"], event["merge_group"]["head_sha"]
    if "after" in event:
        is_new_branch = not event["before"].strip("0")
        base = f"refs/heads/{event['repository']['default_branch']}" if is_new_branch else event["before"]
        return base, event["after"]
    sys.exit("::error::ungamed runs on pull_request, pull_request_target, pull_request_review, merge_group and push")


def fetch(repo: Path, base: str, head: str) -> None:
    server = os.environ["GITHUB_SERVER_URL"]
    credentials = base64.b64encode(f"x-access-token:{os.environ['INPUT_TOKEN']}".encode()).decode()
    settings = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"http.{server}/.extraheader",
        "GIT_CONFIG_VALUE_0": f"Authorization: Basic {credentials}",
    }
    subprocess.run(["git", "init", "--quiet", "--bare", repo], check=True)
    url, wanted = f"{server}/{os.environ['GITHUB_REPOSITORY']}", [f"{base}:refs/heads/base", f"{head}:refs/heads/head"]
    command = ["git", "-C", str(repo), "fetch", "--quiet", "--no-tags", url, *wanted]
    if subprocess.run(command, env=os.environ | settings).returncode != 0:
        sys.exit("::error::ungamed could not fetch the change; its token needs `contents: read`")


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def main() -> int:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_text(encoding="utf-8"))
    work = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]))
    fetch(work / "repo", *ends(event))
    waivers = []
    try:
        waivers = approvals(event["pull_request"]) if "pull_request" in event else []
    except OSError as error:
        print(f"::warning::No approval was applied: {error}. The token needs `pull-requests: read`.", flush=True)
    command = ["ungamed", "diff", "-C", str(work / "repo"), "base...head", *waivers]
    command += ["--fail-on", os.environ["INPUT_FAIL_ON"]]
    status = subprocess.run([*command, "--format", "github"]).returncode
    if status == 2:
        return status

    def report(form: str) -> str:
        return subprocess.run([*command, "--format", form], stdout=subprocess.PIPE, encoding="utf-8").stdout

    result = json.loads(report("json"))
    how = "\nTo accept a finding, a maintainer submits a review with the line `/ungamed waive ID REASON`.\n"
    append("GITHUB_STEP_SUMMARY", report("markdown") + (how if result["findings"] else ""))
    (work / "ungamed.sarif").write_text(report("sarif"), encoding="utf-8")
    append("GITHUB_OUTPUT", f"verdict={result['verdict']}\nsarif={work / 'ungamed.sarif'}\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
