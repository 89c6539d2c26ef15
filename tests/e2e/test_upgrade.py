"""scripts/check-upgrade, on a saved folder of each released format.

Format 1 was written by the commit fa5dcbb, and format 2 by 02e0cad. The token in a folder opens only that folder.
"""

import pytest

from support.paths import ROOT, tocsin_binary
from support.soak import run_script


@pytest.mark.parametrize("version", [1, 2])
def test_a_folder_of_a_released_format_is_read_whole(tmp_path, version):
    run = run_script("check-upgrade", ROOT / f"tests/e2e/formats/{version}.tar.xz", scratch=tmp_path)
    assert run.returncode == 0 and f"format tocsin {version}, after kill -9" in run.stdout, run.stdout


def test_a_backup_of_the_last_release_is_restored_and_read_whole(tmp_path):
    run = run_script("check-upgrade", ROOT / "tests/e2e/formats/2-backup.tar.xz", scratch=tmp_path)
    assert run.returncode == 0 and "format tocsin 2" in run.stdout and "tokens" in run.stdout, run.stdout


def test_a_cluster_of_the_last_release_is_upgraded_with_its_brokers(tmp_path):
    run = run_script("check-upgrade", ROOT / "tests/e2e/formats/2-cluster.tar.xz", "--cluster", scratch=tmp_path)
    assert run.returncode == 0 and "a cluster of 0.2.0 on NATS 2.9.10: read" in run.stdout, run.stdout


def test_todays_folder_is_read_whole_after_a_kill_and_after_a_clean_stop(tmp_path):
    run = run_script("check-upgrade", tocsin_binary(), scratch=tmp_path)
    assert run.returncode == 0 and "after kill -9" in run.stdout and "after a clean stop" in run.stdout, run.stdout


def test_it_fails_if_the_earlier_binary_stores_elsewhere(tmp_path):
    earlier = tmp_path / "earlier"
    elsewhere = '[ "$1" != serve ] || set -- "$@" --storage.tsdb.path=elsewhere'
    earlier.write_text(f'#!/bin/sh\n{elsewhere}\nexec "$TOCSIN_BINARY" "$@"\n')
    earlier.chmod(0o755)
    run = run_script("check-upgrade", earlier, scratch=tmp_path)
    assert run.returncode == 1 and "default/constant is gone" in run.stdout, run.stdout


def test_an_unknown_commit_is_refused(tmp_path):
    run = run_script("check-upgrade", "no-such-commit", scratch=tmp_path)
    assert run.returncode == 2 and "neither an executable file nor a commit" in run.stdout
