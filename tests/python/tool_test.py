"""The tool inside the module behaves as the native one, whatever Python did to the process before it."""
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, TARGET, TOOL, Word, ptx_module

import cuload

IN_PYTHON = [sys.executable, "-m", "cuload"]
STAND_IN = {"LD_LIBRARY_PATH": str(BUILD / "tests/exec")}
NOT_UTF8 = os.fsdecode(b"caf\xe9.ptx")


@pytest.fixture(autouse=True)
def tool_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for name in ("k.ptx", NOT_UTF8):
        Path(name).write_text(ptx_module())
    with zipfile.ZipFile("some.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write("k.ptx")


def environment(**variables: str) -> dict[str, str]:
    """Nothing is inherited, and so the locale is C."""
    return {"PATH": os.defpath, "PYTHONPATH": str(Path(cuload.__file__).parents[1]), "HOME": os.getcwd(), "CULOAD_TOOLKIT": "none", **variables}


def run(*command: Word, **variables: str) -> tuple[int, bytes, bytes]:
    done = subprocess.run(command, env=environment(**variables), capture_output=True, timeout=60)
    return done.returncode, done.stdout, done.stderr


def run_both(*arguments: Word, **variables: str) -> tuple[int, bytes, bytes]:
    native = run(TOOL, *arguments, **variables)
    assert run(*IN_PYTHON, *arguments, **variables) == native
    return native


@pytest.mark.parametrize(("arguments", "status", "said"), [
    (["--version"], 0, b"cuload "),
    (["inspect", "k.ptx", "--json"], 0, b'"run"'),
    (["inspect", NOT_UTF8], 0, b"run"),
    (["check", "some.whl", *TARGET], 0, b"ok: "),
    (["check", "k.ptx", "--require", "absent", *TARGET], 1, b"absent"),
    (["insepct"], 2, b"did you mean 'inspect'"),
    (["exec", "--", "no-such-program"], 127, b"cannot run"),
    (["exec", "--", "sh", "-c", 'printf "<%s>" "$@"; exit 42', "sh", "", "--json", NOT_UTF8], 42, b"<><--json><caf\xe9.ptx>"),
])
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_the_output_and_status_are_the_native_tools(arguments: list[str], status: int, said: bytes, locale: str) -> None:
    ended, output, errors = run_both(*arguments, LC_ALL=locale)
    assert ended == status
    assert said in output + errors


def test_the_output_is_flushed_before_the_call_returns() -> None:
    code = "import os; from cuload import _core; os._exit(_core.run_tool([b'cuload', b'inspect', b'k.ptx']))"
    assert run(sys.executable, "-c", code) == run(TOOL, "inspect", "k.ptx")


def test_arguments_without_a_program_name_are_refused() -> None:
    from cuload import _core
    with pytest.raises(ValueError, match="program's name"):
        _core.run_tool([])


def test_ctrl_c_ends_it_at_once_and_in_silence() -> None:
    os.mkfifo("slow.ptx")
    in_foreground = ["env", "--default-signal=INT"]  # a background job, as CI may be, ignores it
    with subprocess.Popen([*in_foreground, *IN_PYTHON, "inspect", "slow.ptx"], env=environment(), stderr=subprocess.PIPE) as tool:
        with open("slow.ptx", "w"):  # this returns once the tool has begun to read
            tool.send_signal(signal.SIGINT)
            assert (tool.communicate(timeout=60)[1], tool.returncode) == (b"", -signal.SIGINT)


def test_a_closed_pipe_ends_it_in_silence() -> None:
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed:
        done = subprocess.run([*IN_PYTHON, "inspect", "k.ptx"], env=environment(), stdout=closed, stderr=subprocess.PIPE, timeout=60)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize("before", [":", "trap '' INT"])
def test_exec_passes_on_the_signals_and_files_that_it_was_given(before: str) -> None:
    shell = ["sh", "-c", f'{before}; exec "$@"', "sh"]
    program = ["sh", "-c", 'ls /proc/self/fd; exec grep -E "Sig(Blk|Ign)" /proc/self/status']
    plain = run(*shell, *program)
    assert b"SigIgn" in plain[1]
    assert run(*shell, *IN_PYTHON, "exec", "--", *program, **STAND_IN) == plain


@pytest.mark.parametrize("locale", [{}, {"LANG": "C"}, {"LC_CTYPE": "C"}, {"LC_CTYPE": "no-such-locale"}, {"LC_CTYPE": "C.UTF-8"}])
def test_exec_passes_on_the_environment_that_it_was_given(locale: dict[str, str]) -> None:
    _, output, _ = run(*IN_PYTHON, "exec", "--", "env", **locale, **STAND_IN)
    passed = dict(line.split("=", 1) for line in output.decode().splitlines())
    assert passed.pop("LD_LIBRARY_PATH").endswith(":" + STAND_IN["LD_LIBRARY_PATH"])
    assert passed == environment(**locale)


def test_exec_finds_the_forwarder_in_the_package_and_repairs_a_load() -> None:
    Path("new.ptx").write_text(ptx_module().replace("8.0", "9.9"))
    code = "import ctypes as c; exit(c.CDLL('libcuda.so.1').cuModuleLoad(c.byref(c.c_void_p()), b'new.ptx'))"
    assert run(sys.executable, "-c", code, **STAND_IN)[0] == 222
    assert run(*IN_PYTHON, "exec", "--", sys.executable, "-c", code, **STAND_IN)[0] == 0

    _, forwarder, _ = run(*IN_PYTHON, "exec", "--", "sh", "-c", 'readlink "${LD_LIBRARY_PATH%%:*}/libcuda.so.1"', **STAND_IN)
    assert Path(forwarder.decode().strip()) == Path(cuload.__file__).with_name("libcuload-exec.so").resolve()
