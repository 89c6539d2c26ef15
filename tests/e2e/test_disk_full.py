"""A data folder on a small file system of its own, which fills up."""

import contextlib
import random
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from support.servers import Tocsin
from support.waiting import now_ms, wait_until

PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]


class OnSmallDisk(Tocsin):
    def command(self):
        self.data.mkdir(exist_ok=True)
        mount = ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", str(self.data)]
        return [*PRIVATE_MOUNTS, "sh", "-c", f"{shlex.join(mount)} && exec {shlex.join(super().command())}"]


def test_a_full_disk_refuses_writes_and_they_resume_with_nothing_lost(start):
    if subprocess.run([*PRIVATE_MOUNTS, "true"]).returncode != 0:
        pytest.skip("private mount namespaces are not allowed here")
    tocsin = start(OnSmallDisk)
    first, acknowledged = now_ms() - 3_000_000, 0

    def write():
        nonlocal acknowledged
        body = "\n".join(f'm{{s="{s}"}} {random.random()} {first + acknowledged * 1000}' for s in range(3000))
        status = tocsin.post("/api/v1/import/prometheus", data=body).status_code
        assert status in (204, 503)
        acknowledged += status == 204
        return status == 204

    assert write()
    filler = Path(f"/proc/{tocsin.popen.pid}/root{tocsin.data}/filler")
    with contextlib.suppress(OSError), filler.open("wb", buffering=0) as out:
        for _ in range(4000):
            out.write(bytes(65536))
    assert not write()
    time.sleep(1.5)  # several periodic syncs
    assert tocsin.get("/-/healthy").status_code == 503
    assert tocsin.values("min(count_over_time(m[1h]))") == [acknowledged]

    filler.unlink()
    wait_until(write, "writes to resume")
    tocsin.flush()
    assert tocsin.values("min(count_over_time(m[1h]))") == [acknowledged]
