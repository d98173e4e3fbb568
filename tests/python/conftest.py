"""These tests run on the stand-in driver, which has two GPUs of one architecture and a third of another."""
import pytest
from stand_in import Driver

import cuload


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    cuload.configure(cache_directory=tmp_path_factory.mktemp("cache"))
    return Driver()


@pytest.fixture(autouse=True)
def driver(stand_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stand_in.record()
    return stand_in
