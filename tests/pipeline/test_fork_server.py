"""Jobs that are handed to the fork server behave as commands of their own."""

import logging
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from copulf.core import progress
from copulf.pipeline import fork_server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fork server is for Linux")

SERVER = """
import os, sys, time
from copulf.pipeline.fork_server import serve

state = []

def run(action, text):
    state.append(text)
    print(os.getpid(), os.getppid(), *state, *sys.stdin, flush=True)
    if action == "die":
        os.kill(os.getpid(), 9)
    time.sleep(60 * (action == "wait"))
    return int(action == "fail")

serve(int(sys.argv[-1]), lambda action: None, run)
"""
OWNER = """
import os, sys
from copulf.pipeline import fork_server
fork_server.start([sys.executable, "-c", sys.argv[1]])
print(os.environ[fork_server.ADDRESS], flush=True)
sys.stdin.read()
"""
JOB = "import sys; from copulf.pipeline.fork_server import submit; sys.exit(submit(*sys.argv[1:]))"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


@pytest.fixture
def owner():
    with subprocess.Popen([sys.executable, "-c", OWNER, SERVER], **PIPES) as process:
        process.environment = os.environ | {fork_server.ADDRESS: process.stdout.readline().strip()}
        yield process


def job(owner, action, text, stdin=""):
    process = subprocess.Popen([sys.executable, "-c", JOB, action, text], env=owner.environment, **PIPES)
    process.stdin.write(stdin)
    process.stdin.close()
    return process, process.stdout.readline().split()


def ends(pid):
    """A process that nobody has waited for yet is a zombie."""
    for _ in range(200):
        try:
            if "zombie" in Path(f"/proc/{pid}/status").read_text():
                return True
        except OSError:
            return True
        time.sleep(0.05)
    return False


def test_each_job_has_its_own_streams_state_and_status(owner):
    for action, status in (("pass", 0), ("fail", 1), ("die", 1), ("pass", 0)):
        process, (_, _, *said) = job(owner, action, "é", action.upper())
        assert (process.wait(20), said) == (status, ["é", action.upper()])


def test_killing_a_job_or_the_workflow_leaves_nothing_running(owner):
    waiting, (fork, server, _) = job(owner, "wait", "one")
    assert job(owner, "pass", "beside")[0].wait(20) == 0
    waiting.kill()
    assert ends(fork)
    owner.kill()
    assert ends(server)


def test_a_long_job_logs_how_far_it_has_come(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_LOGGED_SECONDS", 0.01)
    with caplog.at_level(logging.INFO), progress.logged_progress("fit of deep"):
        for done in progress.progress(range(3), "Bootstrap"):
            deadline = time.monotonic() + 20
            while f"Bootstrap: {done} of 3 done" not in caplog.text and time.monotonic() < deadline:
                time.sleep(0.01)
    assert "fit of deep: at work for" in caplog.text and "Bootstrap: 2 of 3 done" in caplog.text
