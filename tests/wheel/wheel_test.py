"""The release wheel, which tools/wheel.sh has made."""
import json
import re
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from environments import FOLDER, Environment, output_of, the_wheel
from harness import SOURCE, TARGET, TOOL, ptx_module

BINARIES = ["_core.abi3.so", "libcuload-exec.so", "libcuload-driver.so"]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(the_wheel()) as wheel:
        wheel.extractall(folder)
    return folder


def files_in(folder: Path) -> set[str]:
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file() and "__pycache__" not in file.parts}


def test_its_size_and_name() -> None:
    assert the_wheel().stat().st_size < 5_000_000
    assert the_wheel().name == f"cuload-{output_of(TOOL, '--version').split()[1]}-cp312-abi3-manylinux_2_28_x86_64.whl"


def test_auditwheel_passes_it() -> None:
    said = " ".join(output_of(FOLDER / "python/bin/auditwheel", "show", the_wheel()).split())
    assert int(re.search(r'is consistent with the following platform tag: "manylinux_2_(\d+)_x86_64"', said)[1]) <= 28


def test_abi3audit_passes_it() -> None:
    report = json.loads(output_of(FOLDER / "python/bin/abi3audit", "--strict", "--report", the_wheel()))
    results = {each["name"]: each["result"] for each in report["specs"][str(the_wheel())]["wheel"]}
    assert results["_core.abi3.so"]["is_abi3"] and results["_core.abi3.so"]["is_abi3_baseline_compatible"]


def test_it_holds_the_package_its_binaries_and_the_notices_and_nothing_else(unpacked: Path) -> None:
    notices = {f"notices/{name}" for name in files_in(SOURCE / "packaging/notices")}
    assert notices >= {"notices/nanobind.txt", "notices/robin-map.txt"}
    assert files_in(unpacked / "cuload") == files_in(SOURCE / "python/cuload") | set(BINARIES) | notices
    assert [each.name for each in unpacked.iterdir() if each.suffix != ".dist-info"] == ["cuload"]


def test_it_depends_on_nothing_but_through_its_extras(unpacked: Path) -> None:
    metadata = message_from_bytes(next(unpacked.glob("*.dist-info/METADATA")).read_bytes())
    assert [each.split("extra == ")[1] for each in metadata.get_all("Requires-Dist")] == ['"cu12"', '"cu13"']


def test_the_module_exports_one_name_and_leaves_none_of_its_libraries_undefined(unpacked: Path) -> None:
    symbols = [line.split()[-2:] for line in output_of("nm", "--dynamic", unpacked / "cuload/_core.abi3.so").splitlines()]
    assert [name for kind, name in symbols if kind not in "Uvw"] == ["PyInit__core"]
    assert [name for kind, name in symbols if kind == "U" and not re.match(r"_?Py|.*@(GLIBC|GCC)_", name)] == []


@pytest.mark.parametrize("name", BINARIES)
def test_a_binary_is_stripped_and_names_no_folder_of_the_build(unpacked: Path, name: str) -> None:
    binary = unpacked / "cuload" / name
    described = output_of("readelf", "--sections", "--dynamic", binary)
    assert ".symtab" not in described
    assert set(re.findall(r"Library r\w*path: \[(.*)\]", described)) <= {"$ORIGIN"}
    assert bytes(SOURCE) not in binary.read_bytes()


@pytest.mark.parametrize("python", [sys.executable, FOLDER / "python3.13/bin/python"], ids=["3.12", "3.13"])
def test_it_works_in_a_new_environment_with_no_gpu_and_no_toolkit(python: Path, tmp_path: Path) -> None:
    environment = Environment(tmp_path, python)
    environment.install("--no-index", the_wheel())
    environment.assert_works()


def test_an_encrypted_zip_is_refused_though_libarchive_has_no_cipher(tmp_path: Path) -> None:
    environment = Environment(tmp_path)
    environment.install("--no-index", the_wheel())
    # zipfile cannot encrypt, so a member is only marked so: in the old way, and with WinZip's AES.
    for method, extra in [(0, b""), (99, b"\x01\x99\x07\0\x02\0AE\x03\0\0")]:
        member = zipfile.ZipInfo("k.ptx")
        member.extra = extra
        with zipfile.ZipFile(tmp_path / "secret.zip", "w") as archive:
            archive.writestr(member, ptx_module())
        contents = bytearray((tmp_path / "secret.zip").read_bytes())
        for flags in (6, contents.index(b"PK\1\2") + 8):
            contents[flags:flags + 4] = bytes([1, 0, method, 0])
        (tmp_path / "secret.zip").write_bytes(contents)
        done = subprocess.run([environment.tool, "check", tmp_path / "secret.zip", *TARGET], capture_output=True, text=True)
        assert (done.returncode, "k.ptx is encrypted" in done.stderr) == (1, True), done.stderr
