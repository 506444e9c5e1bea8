"""What a port or a launcher says to the user, and asks of the terminal."""

import os
import pty
import sys
import time

import pytest

from conftest import PROGRAM

CASE = "softmax x=1x1"


@pytest.fixture
def port(tmp_path, monkeypatch):
    for name in ("PYTHONUNBUFFERED", "PYTHONBREAKPOINT"):
        monkeypatch.delenv(name, raising=False)

    def write(*statements):
        path = tmp_path / "port.py"
        head = "import os, opcert\nclass Port(opcert.Backend):\n  def run(self, call):\n    "
        path.write_text(head + "\n    ".join(statements))
        return path

    return write


def on_terminal(*arguments, answers=(), think_seconds=0):
    """Types the next answer at each debugger prompt. Returns the exit code and the screen."""
    pid, screen = pty.fork()
    if pid == 0:
        command = [PROGRAM, *map(str, arguments)]
        os.execve(PROGRAM, command, {**os.environ, "OPCERT_PYTHON": sys.executable})
    text = b""
    answered = 0
    try:
        while chunk := os.read(screen, 4096):
            text += chunk
            if text.count(b"(Pdb)") > answered:
                time.sleep(think_seconds if answered == 0 else 0)
                os.write(screen, answers[answered].encode() + b"\n")
                answered += 1
    except OSError:  # How Linux ends a terminal's output.
        pass
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os.close(screen)
    return code, text.decode()


@pytest.mark.parametrize("ending", ["return call['x'] * 0", "os.abort()"])
def test_what_a_port_prints_is_shown(opcert, port, ending):
    code, text = opcert("replay", CASE, "--backend", port("print('seen', 6 * 7, end='')", ending))
    assert code == 1 and "seen 42" in text, text


def test_breakpoint_stops_on_the_terminal_and_stops_the_clock(port):
    path = port("secret = 6", "breakpoint()", "return call['x'] * 0 + 1")
    flags = ["--backend", path, "--timeout", 3]
    code, text = on_terminal(
        "replay", CASE, *flags, answers=["p secret * 111", "c"], think_seconds=4
    )
    assert code == 0 and "666" in text, text


def test_breakpoint_without_a_terminal_is_skipped(opcert, port):
    path = port("breakpoint()", "return call['x'] * 0")
    code, text = opcert("replay", CASE, "--backend", path, "--launcher", "setsid -w")
    assert code == 1 and "mismatch" in text and "breakpoint() was skipped" in text, text


@pytest.mark.parametrize("prompt", ["read word </dev/tty", "stty -echo </dev/tty"])
def test_a_launcher_that_asks_for_a_password_is_told_why_not(port, prompt):
    code, text = on_terminal("replay", CASE, "--backend", port("pass"), "--launcher", prompt + ";")
    assert code == 3 and "password" in text, text
