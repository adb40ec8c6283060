"""These tests run against the installed wheel; `crates/python/test.sh` sets them up."""

import os
from pathlib import Path

import ca3
import pytest


@pytest.fixture(scope="session")
def source():
    """The checkout, which the package must not come from."""
    root = Path(os.environ["CA3_SOURCE"])
    assert root not in Path(ca3.__file__).parents
    return root


@pytest.fixture(scope="session")
def demo():
    """The file that `ca3 demo` writes."""
    return Path(os.environ["CA3_DEMO"])


@pytest.fixture(scope="session")
def exported(demo, tmp_path_factory):
    """The demo as a Parquet export."""
    out = tmp_path_factory.mktemp("exported") / "out"
    ca3.export(demo, to="parquet", out=out)
    return out


@pytest.fixture
def path(tmp_path):
    return tmp_path / "take.ca3"
