"""What holds for the command as a whole, in a process of its own."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

import hermes_belay

COMMAND = [sys.executable, "-m", "belay_cli"]
CALL = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "ls"}}]}
LOOP = {"id": "петля", "messages": [CALL, {"role": "tool", "tool_call_id": "1", "content": "x"}] * 9}


def run(*arguments, **env):
    return subprocess.run([*COMMAND, *arguments], env=os.environ | env, capture_output=True, check=False)


@pytest.fixture
def runs(tmp_path):
    (tmp_path / "runs").write_text(json.dumps(LOOP))
    return str(tmp_path / "runs")


def test_the_command_and_the_plugin_have_one_version():
    assert run("--version").stdout.split() == [b"hermes-belay", hermes_belay.__version__.encode()]


def test_a_pipe_gets_no_colour_and_any_encoding_will_do(runs):
    done = run("replay", runs, PYTHONIOENCODING="ascii")
    assert (done.returncode, b"\x1b" in done.stdout, b"\\u043f" in done.stdout) == (0, False, True)


def test_a_closed_pipe_gives_no_traceback(runs):
    with subprocess.Popen(
        [*COMMAND, "replay", runs], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_shell_can_complete_a_verb():
    done = run(_HERMES_BELAY_COMPLETE="complete_bash", COMP_WORDS="hermes-belay upgrade ro", COMP_CWORD="2")
    assert done.stdout.split() == [b"rollback"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_exits_with_130_and_one_json_document(tmp_path, how):
    os.mkfifo(tmp_path / "runs")
    command = [*COMMAND, "replay", tmp_path / "runs", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell's background job ignores SIGINT, and its children would inherit that.
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, preexec_fn=restore, **pipes) as process, (tmp_path / "runs").open("w"):
        process.send_signal(how)
        out, _ = process.communicate()
    assert (process.returncode, json.loads(out)) == (130, {"error": "interrupted"})


def test_bad_usage_with_json_gives_a_json_document():
    done = run("turns", "--no-such-option", "--json")
    assert (done.returncode, "--no-such-option" in json.loads(done.stdout)["error"]) == (2, True)


def test_a_verb_loads_no_other():
    loaded = run("turns", "--help", PYTHONVERBOSE="1").stderr.decode()
    assert re.findall(r"import 'belay_cli\.verbs\.(\w+)'", loaded) == ["turns"]
