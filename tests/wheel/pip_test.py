"""Each other way to install the package with pip. These fetch NVIDIA's wheels, and three of them build the library."""
import os
import re
import subprocess
from pathlib import Path

import pytest
from environments import FOLDER, Environment, output_of, the_wheel
from harness import SOURCE

NEEDS_EVERY_HEADER = """#include <cooperative_groups.h>
#include <cub/block/block_reduce.cuh>
#include <cuda_bf16.h>
#include <mma.h>
__global__ void total(float* x) {
    nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> tile;
    nvcuda::wmma::fill_fragment(tile, x[threadIdx.x]);
    cooperative_groups::this_thread_block().sync();
    *x = cub::BlockReduce<float, 32>().Sum(tile.x[0]);
}
"""


@pytest.mark.parametrize("route", ["checkout", "sdist", "git"])
def test_it_builds_from_source_with_the_headers_of_nvidias_wheels(route: str, tmp_path: Path) -> None:
    environment = Environment(tmp_path)
    source = f"git+{SOURCE.as_uri()}" if route == "git" else SOURCE
    if route == "sdist":
        output_of(FOLDER / "python/bin/python", "-m", "build", "--sdist", "--outdir", tmp_path, SOURCE)
        (source,) = tmp_path.glob("*.tar.gz")
    # The route is what is tested, and unoptimised code compiles sooner.
    environment.install("--no-cache-dir", source, f"-Cbuild-dir={tmp_path}/objects", "-Csetup-args=-Doptimization=0")
    (header,) = set(re.findall(r"\S*/cuda\.h\b", output_of("ninja", "-C", tmp_path / "objects", "-t", "deps")))
    assert header.endswith("site-packages/nvidia/cu13/include/cuda.h")
    environment.assert_works()


@pytest.mark.parametrize(("compiler", "known", "named"), [
    (FOLDER / "conda/bin/x86_64-conda-linux-gnu-g++", [], "nlohmann-json3-dev"),  # it does not search the system's headers
    ("c++", [], "pkg-config and libzstd-dev"),
    ("c++", ["libzstd", "liblz4"], "libarchive-dev"),
], ids=["header", "library", "libarchive"])
def test_a_missing_system_package_is_named(compiler: Path, known: list[str], named: str, tmp_path: Path) -> None:
    for name in known:
        (tmp_path / f"{name}.pc").symlink_to(output_of("pkg-config", "--path", name).strip())
    done = subprocess.run([Environment(tmp_path).python, "-m", "pip", "install", SOURCE], capture_output=True, text=True,
                          env={**os.environ, "CXX": str(compiler), "PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""})
    assert done.returncode != 0
    assert f"On Debian and Ubuntu, install {named}." in done.stderr


@pytest.mark.parametrize("extra", ["cu12", "cu13"])
def test_an_extra_brings_one_release_that_compiles_and_links(extra: str, tmp_path: Path) -> None:
    environment = Environment(tmp_path)
    environment.install(f"{the_wheel()}[{extra}]")
    installed = output_of(environment.python, "-m", "pip", "freeze")
    (release,) = set(re.findall(r"(?m)^nvidia.(?:cuda.(?:nvcc|nvrtc|runtime|crt)|nvjitlink|nvvm).*==(\d+\.\d+)", installed))
    assert release.startswith(extra.removeprefix("cu"))

    (tmp_path / "k.cu").write_text(NEEDS_EVERY_HEADER)
    (wheels,) = tmp_path.glob("venv/lib/*/site-packages/nvidia")
    assert list(wheels.glob("*/bin/ptxas"))
    for flags in ([], ["--lto"]):
        environment.run(environment.tool, "build", "k.cu", "--compiler", "nvrtc", "--arch", "sm_90", "-o", "k.cubin", *flags, CULOAD_TOOLKIT=str(wheels))
        assert "total(float*)" in environment.run(environment.tool, "inspect", "k.cubin")
