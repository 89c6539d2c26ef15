"""Where the binary, the peers and the shared data are."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
PEERS = ROOT / "build/peers"


def tocsin_binary() -> Path:
    binary = Path(os.environ.get("TOCSIN_BINARY") or ROOT / "build/tocsin").resolve()
    if not binary.is_file():
        pytest.fail(f"{binary} is missing: run scripts/build, or set TOCSIN_BINARY")
    return binary


def peer_binary(name: str) -> Path:
    """A Debian program, such as promtool: unpacked under build/peers, or else installed."""
    found = shutil.which(name, path=PEERS / "usr/bin") or shutil.which(name)
    if not found:
        pytest.fail(f"{name} is neither in {PEERS}/usr/bin nor on PATH: run scripts/test")
    return Path(found)


def conda_binary(name: str) -> Path:
    """etcd, helm, kube-apiserver, kubectl or minio. Skips the test if it is absent."""
    path = PEERS / "conda/bin" / name
    if not path.exists():
        pytest.skip(f"{name} is absent: scripts/test installs it when micromamba is on the PATH")
    return path


def shared(relative: str) -> Path:
    """A path in the data kept beside the checkout. Skips the test if it is absent."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent")
    return path
