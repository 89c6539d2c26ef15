"""Backups to S3, against a real MinIO, and the server's schedule."""

import itertools
import json
import random

import pytest

from support.command_line import CommandLine
from support.object_store import ACCESS_KEY, SECRET_KEY, BreakingProxy, Minio
from support.rpc import JsonDoor
from support.servers import Tocsin
from support.waiting import now_ms, wait_until

PASSWORD = "a password of the test"
SECRET = "x7Qp2vLm9Kd4Rt8Wz3Hn"
BUCKETS = (f"bucket-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def minio(start_for_module):
    return start_for_module(Minio)


@pytest.fixture
def bucket(minio):
    name = next(BUCKETS)
    minio.put(f"/{name}")
    return name


@pytest.fixture
def proxy(minio):
    server = BreakingProxy(minio)
    yield server
    server.close()


@pytest.fixture
def variables(proxy):
    return {"AWS_ENDPOINT_URL": proxy.url, "AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "no_proxy": "*"}


@pytest.fixture
def cli(tocsin, variables):
    command = CommandLine(tocsin.url)
    command.env |= variables | {"TOCSIN_BACKUP_PASSWORD": PASSWORD}
    return command


def write_noise(tocsin, name, count=20_000):
    first = now_ms() - 3_000_000
    tocsin.write([({"__name__": name}, [(first + i, random.random()) for i in range(count)])])
    tocsin.flush()


def restored(start, cli, url, folder, *flags):
    cli("restore", url, folder, *flags)
    cli("verify", folder)
    return start(Tocsin, flags=[f"--storage.tsdb.path={folder}"])


def test_backups_are_incremental_encrypted_and_whole(start, tocsin, cli, minio, bucket, proxy, tmp_path):
    url = f"s3://{bucket}/team a/été+1"
    write_noise(tocsin, "first")
    JsonDoor(tocsin)("DefinitionService/Create", contact={"name": "on-call", "email": f"{SECRET}@example.org"})
    # More than one piece, since the journal is one file.
    for _ in range(7):
        tocsin.import_text("".join(f'wide{{text="{random.randbytes(500).hex()}"}} 1\n' for _ in range(900)))
    first = cli("backup", url, "--json").json()
    assert max(len(body) for _, body in proxy.uploads) == 4 * 2**20 + 40

    cli("backup", tmp_path / "plain")
    assert any(SECRET.encode() in file.read_bytes() for file in (tmp_path / "plain/files").iterdir())
    assert not any(SECRET.encode() in body or b".sst" in body + path.encode() for path, body in proxy.uploads)

    proxy.uploads.clear()
    cli("backup", url)
    assert sum(len(body) for _, body in proxy.uploads) < first["bytes"] / 50
    write_noise(tocsin, "second")
    cli("backup", url)

    old = restored(start, cli, url, tmp_path / "old", "--backup", first["id"])
    assert old.values("count_over_time(first[1h])") == [20_000] and old.values("count(wide)") == [6300]
    assert old.values("count_over_time(second[1h])") == []

    before = set(minio.objects(bucket))
    newest = cli("backup", url, "--keep", 1, "--json").json()["id"]
    assert [one["id"] for one in cli("backup", url, "--list", "--json").json()["backups"]] == [newest]
    after = set(minio.objects(bucket))
    assert any("/pieces/" in name for name in before - after) and not any("/locks/" in name for name in after)
    new = restored(start, cli, url, tmp_path / "new")
    assert new.values("sum_over_time(second[1h])") == tocsin.values("sum_over_time(second[1h])") != []


def test_uploads_that_fail_midway_are_tried_again(start, tocsin, cli, bucket, proxy, tmp_path):
    write_noise(tocsin, "m")
    faults = iter(["cut", None, 503, None, "mute", None, 500, "cut"])
    proxy.fault = lambda method, path: next(faults, None) if method == "PUT" else None
    cli("backup", f"s3://{bucket}")
    assert next(faults, "all used") == "all used"
    assert restored(start, cli, f"s3://{bucket}", tmp_path / "new").values("count_over_time(m[1h])") == [20_000]


def test_a_store_may_lack_conditional_writes_and_paths_and_hide_what_is_missing(cli, proxy, bucket, tmp_path):
    paths = []

    def fault(method, path):
        paths.append(f"{method} {path}")
        if path == "/tocsin/key" and not proxy.uploads:
            return 403 if method == "GET" else 501 if paths.count("PUT /tocsin/key") == 1 else None

    proxy.fault = fault
    # libcurl takes every name below localhost for loopback.
    cli.env |= {"AWS_ENDPOINT_URL": proxy.url.replace("127.0.0.1", "localhost"), "AWS_S3_ADDRESSING_STYLE": "virtual"}
    cli("backup", f"s3://{bucket}/tocsin")
    cli("restore", f"s3://{bucket}/tocsin", tmp_path / "new")
    assert paths.count("PUT /tocsin/key") == 2 and not any(bucket in path for path in paths)


def test_a_backup_fails_if_its_key_is_replaced_meanwhile(cli, minio, proxy, bucket):
    proxy.fault = lambda method, path: minio.put(f"/{bucket}/key", b"another") if "/locks/" in path else None
    assert "has replaced the key" in cli("backup", f"s3://{bucket}", code=1).err
    assert not any(name.startswith("backups/") for name in minio.objects(bucket))


def test_a_failed_backup_is_resumed(start, tocsin, cli, bucket, proxy, tmp_path):
    url = f"s3://{bucket}/tocsin"
    write_noise(tocsin, "m")
    proxy.fault = lambda method, path: 403 if "/pieces/" in path and len(proxy.pieces()) >= 4 else None
    assert f"cannot write {url}/pieces/" in cli("backup", url, code=1).err
    assert "no complete backup" in cli("restore", url, tmp_path / "new", code=1).err

    proxy.fault = lambda method, path: None
    cli("backup", url)
    assert len(proxy.pieces()) == len(set(proxy.pieces())) > 4
    assert restored(start, cli, url, tmp_path / "new").values("count_over_time(m[1h])") == [20_000]


def test_a_damaged_piece_is_not_restored_and_a_recheck_mends_it(tocsin, cli, minio, bucket, tmp_path):
    write_noise(tocsin, "m")
    cli("backup", f"s3://{bucket}")
    sizes = minio.objects(bucket)
    name = max(sizes, key=sizes.get)
    minio.put(f"/{bucket}/{name}", bytes(sizes[name]))
    assert f"{name} in s3://{bucket} is damaged" in cli("restore", f"s3://{bucket}", tmp_path / "new", code=1).err
    cli("backup", f"s3://{bucket}", "--recheck")
    cli("restore", f"s3://{bucket}", tmp_path / "new")


def test_no_piece_is_removed_beside_another_backup(tocsin, cli, minio, bucket):
    url = f"s3://{bucket}"
    write_noise(tocsin, "m")
    cli("backup", url)
    minio.put(f"/{bucket}/locks/write-0")
    before = {name for name in minio.objects(bucket) if name.startswith("pieces/")}
    write_noise(tocsin, "n")
    cli("backup", url, "--keep", 1)
    assert before < set(minio.objects(bucket))
    minio.put(f"/{bucket}/locks/remove-0")
    assert "are being removed" in cli("backup", url, code=2).err


def test_a_listing_of_several_pages_is_read_to_its_end(cli, minio, bucket):
    made = cli("backup", f"s3://{bucket}", "--json").json()["id"]
    minio.curl(f"/{bucket}/backups/0-[1-1001]", "--request", "PUT", "--parallel", "--parallel-max", "8")
    assert [one["id"] for one in cli("backup", f"s3://{bucket}", "--list", "--json").json()["backups"]] == [made]


def test_mistakes_are_named(cli, minio, bucket, tmp_path):
    url = f"s3://{bucket}/tocsin"
    assert "at least 12" in cli("backup", url, env={"TOCSIN_BACKUP_PASSWORD": "short"}, code=1).err
    assert "holds no backups" in cli("restore", url, tmp_path / "new", code=1).err
    cli("backup", url)
    for env, cause in [
        ({"TOCSIN_BACKUP_PASSWORD": ""}, "--password-file"),
        ({"TOCSIN_BACKUP_PASSWORD": PASSWORD + "!"}, "the password is not the one"),
        ({"AWS_ACCESS_KEY_ID": ""}, "no credentials"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "AWS_SECRET_ACCESS_KEY is not"),
        ({"AWS_SECRET_ACCESS_KEY": "another"}, "SignatureDoesNotMatch"),
        ({"AWS_ENDPOINT_URL": minio.address}, "must be a URL"),
    ]:
        assert cause in cli("backup", url, env=env, code=1).err
    for place, cause in [("s3://no-such-bucket", "NoSuchBucket"), ("gs://bucket", "not to gs://"),
                         ("s3://key:secret@bucket", "name of a bucket alone"), (f"{url}/..", '".." in its path')]:
        assert cause in cli("backup", place, code=1).err

    # As Notepad saves it.
    (tmp_path / "password").write_bytes((PASSWORD + "\r\n").encode("utf-16"))
    cli("backup", url, "--list", "--password-file", tmp_path / "password", env={"TOCSIN_BACKUP_PASSWORD": ""})
    minio.curl(f"/{bucket}/tocsin/key", "--request", "DELETE")
    assert 'not the object "key"' in cli("backup", url, code=1).err


def test_a_pod_gets_its_keys_from_its_web_identity_or_its_agent(cli, minio, bucket, receiver, tmp_path):
    keys = minio.temporary_keys()
    (tmp_path / "token").write_text("token.of.the-pod\n")
    cli.env |= {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
    listed = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
    receiver.respond = lambda request: (200, (
        '<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">'
        f"<AssumeRoleWithWebIdentityResult><Credentials>{listed}</Credentials></AssumeRoleWithWebIdentityResult>"
        "</AssumeRoleWithWebIdentityResponse>"))
    role = "arn:aws:iam::123456789012:role/tocsin"
    identity = {"AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token"),
                "AWS_ENDPOINT_URL_STS": receiver.url}
    cli("backup", f"s3://{bucket}", env=identity)
    assert [request.form() for request in receiver.requests] == [{
        "Action": "AssumeRoleWithWebIdentity", "Version": "2011-06-15", "RoleArn": role, "RoleSessionName": "tocsin",
        "WebIdentityToken": "token.of.the-pod"}]

    receiver.respond = lambda request: (403, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
    assert f'cannot assume {role}: the answer is 403, "AccessDenied' in cli(
        "backup", f"s3://{bucket}", env=identity, code=1).err

    receiver.respond = lambda request: (200, json.dumps(keys | {"Token": keys["SessionToken"]}))
    cli("backup", f"s3://{bucket}", env={"AWS_CONTAINER_CREDENTIALS_FULL_URI": receiver.url,
                                         "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(tmp_path / "token")})
    assert receiver.requests[-1].headers["Authorization"] == "token.of.the-pod"


def test_the_server_keeps_its_schedule_and_says_when_it_cannot(start, variables, bucket, proxy, receiver, monkeypatch,
                                                               tmp_path):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    url = f"s3://{bucket}/tocsin"
    config = {
        "backup": {"to": url, "password_file": "password", "interval": "1s", "keep": 2},
        "global": {"rule_query_offset": "0s"},
        "route": {"group_wait": "0s"},
        "contacts": [{"name": "on-call", "webhook": receiver.url}],
        "contact_groups": [{"name": "ops", "contacts": ["on-call"]}],
        "packs": [{"name": "tocsin", "notify": ["ops"], "interval": "1s", "params": {"backup_late": "5s"}}],
    }
    tocsin = start(Tocsin, config=config, files={"password": PASSWORD})
    cli = CommandLine(tocsin.url)
    cli.env |= variables | {"TOCSIN_BACKUP_PASSWORD": PASSWORD}
    tocsin.import_text("m 7")
    written = now_ms() / 1000
    last_success = "tocsin_backup_last_success_timestamp_seconds"
    wait_until(lambda: tocsin.log().count("made the backup") >= 3 and tocsin.own_metrics()[last_success] > written,
               "three backups")

    proxy.fault = lambda method, path: 403 if method == "PUT" else None
    wait_until(lambda: tocsin.own_metrics()["tocsin_backup_failures_total"] > 0, "a failure")
    assert "The latest scheduled backup failed: " in " ".join(cli("status", code=3).out.split())
    wait_until(lambda: any(b"TocsinBackupOverdue" in request.body for request in receiver.requests), "the alert")
    assert 2 <= len(cli("backup", url, "--list", "--json").json()["backups"]) <= 3
    assert restored(start, cli, url, tmp_path / "new").values("m") == [7]

    succeeded = tocsin.own_metrics()[last_success]
    tocsin.restart()
    wait_until(lambda: tocsin.own_metrics().get(last_success) == succeeded, "the time from before the restart")
    proxy.fault = lambda method, path: None
    wait_until(lambda: tocsin.own_metrics()[last_success] > succeeded, "a backup")


def test_a_restart_does_not_repeat_a_scheduled_backup(start, tmp_path):
    tocsin = start(Tocsin, config={"backup": {"to": "backups"}})
    due = "tocsin_backup_due_timestamp_seconds"
    wait_until(lambda: tocsin.own_metrics().get(due, 0) > now_ms() / 1000 + 5 * 3600, "the first backup")
    before = tocsin.own_metrics()[due]
    tocsin.restart()
    wait_until(lambda: due in tocsin.own_metrics(), "the schedule")
    assert tocsin.own_metrics()[due] == before
    assert len(list((tocsin.home / "backups/backups").iterdir())) == 1


def test_a_server_that_has_lost_its_disk_leaves_the_backups_of_that_disk(start, tocsin, tmp_path):
    cli, place = CommandLine(tocsin.url), tmp_path / "backups"
    tocsin.import_text("m 7")
    old, made = cli("backup", place, "--json").json()["id"], now_ms()
    wait_until(lambda: now_ms() > made + 1000, "the next second")
    empty = start(Tocsin, config={"backup": {"to": str(place), "interval": "1s", "keep": 1}})
    wait_until(lambda: empty.log().count("made the backup") >= 3, "three backups")
    empty.stop()
    assert len(cli("backup", place, "--list", "--json").json()["backups"]) == 2
    assert restored(start, cli, place, tmp_path / "new", "--backup", old).values("m") == [7]


@pytest.mark.parametrize("schedule, cause", [
    ("{to: s3://bucket}", "need a password_file"),
    ("{to: backups, password: a password of the test}", "take no password"),
    ("{to: s3://bucket, password_file: missing}", "missing"),
    ("{to: backups, keep: 0}", "at least 1"),
    ("{to: backups, every: 1h}", "every"),
])
def test_a_wrong_schedule_is_refused(tmp_path, schedule, cause):
    (tmp_path / "tocsin.yml").write_text(f"backup: {schedule}\n")
    outcome = CommandLine("http://127.0.0.1:1")("check", "config", tmp_path / "tocsin.yml", code=1)
    assert cause in outcome.out + outcome.err and "tocsin.yml:1" in outcome.out + outcome.err
