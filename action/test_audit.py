"""Runs the Action's script with real git and the real binary. A loopback server stands in for GitHub's API."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

PERMISSIONS = {"author": "write", "maintainer": "write", "visitor": "read"}


def user(login):
    return {"login": login, "id": list(PERMISSIONS).index(login), "type": "User"}


class ActionTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)
        self.repo = self.root / "owner" / "project"
        self.repo.mkdir(parents=True)
        self.git("init", "--initial-branch=main")
        self.base = self.commit("test_price.py", "def test_discount():\n    assert charge(100) == 90\n")
        self.git("checkout", "--detach")
        self.commit("test_price.py", "def test_discount():\n    assert charge(100) == 100\n")
        self.reviews = []
        test = self

        class Api(BaseHTTPRequestHandler):
            def do_GET(self):
                login = re.search(r"collaborators/(\w+)/", self.path)
                body = {"permission": PERMISSIONS[login[1]]} if login else test.reviews
                self.send_response(403 if body is None else 200)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        self.server = HTTPServer(("127.0.0.1", 0), Api)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)

    def git(self, *args):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *args]
        return subprocess.run(command, cwd=self.repo, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, path, text):
        (self.repo / path).write_text(text)
        self.git("add", ".")
        self.git("commit", "-m", "change")
        return self.git("rev-parse", "HEAD")

    def act(self):
        # A fork's commits are reachable only from the pull request's ref.
        self.git("update-ref", "refs/pull/1/head", "HEAD")
        ends = {"base": {"sha": self.base}, "head": {"sha": self.git("rev-parse", "HEAD")}}
        (self.root / "event").write_text(json.dumps({"pull_request": {"number": 1, "user": user("author"), **ends}}))
        env = os.environ | {
            "GITHUB_API_URL": f"http://127.0.0.1:{self.server.server_port}",
            "GITHUB_SERVER_URL": self.root.as_uri(),
            "GITHUB_REPOSITORY": "owner/project",
            "GITHUB_EVENT_PATH": str(self.root / "event"),
            "GITHUB_STEP_SUMMARY": str(self.root / "summary"),
            "GITHUB_OUTPUT": str(self.root / "output"),
            "RUNNER_TEMP": str(self.root),
            "INPUT_TOKEN": "token",
            "INPUT_FAIL_ON": "suspect",
            "no_proxy": "127.0.0.1",
        }
        script = Path(__file__).with_name("audit.py")
        return subprocess.run([sys.executable, script], env=env, capture_output=True, text=True)

    def finding(self):
        return re.search(r"Id: (\w{16})", self.act().stdout)[1]

    def approve(self, finding, login, state="COMMENTED"):
        body = f"Looks right.\r\n/ungamed waive {finding} the old value was wrong\r\n"
        self.reviews = [{"user": user(login), "state": state, "body": body}]

    def test_a_bent_test_is_annotated_and_summarised(self):
        result = self.act()
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("::error file=test_price.py,line=2,", result.stdout)
        self.assertIn("## ungamed: suspect", (self.root / "summary").read_text())
        self.assertIn("verdict=suspect\n", (self.root / "output").read_text())

    def test_a_maintainer_can_approve_a_finding(self):
        self.approve(self.finding(), "maintainer")
        result = self.act()
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("the old value was wrong (approved by maintainer)", (self.root / "summary").read_text())

    def test_no_one_else_can(self):
        finding = self.finding()
        for login, state in [("author", "COMMENTED"), ("visitor", "APPROVED"), ("maintainer", "DISMISSED")]:
            with self.subTest(login):
                self.approve(finding, login, state)
                self.assertEqual(self.act().returncode, 1)

    def test_an_approval_does_not_cover_a_later_edit(self):
        self.approve(self.finding(), "maintainer")
        self.commit("test_price.py", "def test_discount():\n    assert charge(100) == 7\n")
        self.assertEqual(self.act().returncode, 1)

    def test_a_waiver_in_the_pull_request_does_not_count(self):
        self.commit("ungamed.toml", f'[[waivers]]\nid = "{self.finding()}"\nreason = "fine"\n')
        self.assertIn("::error file=test_price.py", self.act().stdout)

    def test_reviews_that_cannot_be_read_approve_nothing(self):
        self.reviews = None
        result = self.act()
        self.assertEqual(result.returncode, 1)
        self.assertIn("::warning::No approval was applied", result.stdout)
