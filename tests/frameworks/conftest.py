"""These tests run on a GPU, with the real frameworks."""
import os

import pytest
from harness import has_gpu

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def framework(name):
    if os.environ.get("CULOAD_REQUIRE_GPU") != "1" and not has_gpu():
        pytest.skip("needs a GPU")
    return pytest.importorskip(name)


@pytest.fixture(autouse=True)
def torch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return framework("torch")


@pytest.fixture
def cupy():
    return framework("cupy")


@pytest.fixture
def jax():
    return framework("jax")
