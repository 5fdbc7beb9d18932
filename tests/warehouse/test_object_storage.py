"""Logs in object storage, against a real S3 server on loopback."""

import json
import shutil
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

import fsspec
import pytest

import losslake
from losslake.pipeline import opening
from support import cli, curve, loop_lines, losses, table, trainer_state

KEYS = {"key": "test-key", "secret": "test-secret"}
PORTS = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


def options(port, **more):
    client = {"client_kwargs": {"region_name": "us-east-1"}, "config_kwargs": {"proxies": {}}}
    return KEYS | client | {"endpoint_url": f"http://127.0.0.1:{port}"} | more


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on PATH; conda-forge has it as seaweedfs")
    folder = tmp_path_factory.mktemp("s3")
    credentials = [{"accessKey": KEYS["key"], "secretKey": KEYS["secret"]}]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in PORTS]
    flags = (
        "-s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.port.iceberg=0 -s3.config=s3.json -master.telemetry=false "
    )
    flags += "-dir=. -master.volumeSizeLimitMB=64 -volume.max=100 -volume.minFreeSpace=0 "
    flags += "-master.electionTimeout=1s"
    command = ["weed", "server", *flags.split(), *map("{}={}".format, PORTS, ports)]
    with open(folder / "server.log", "w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while not is_open(ports[-2]):
            assert server.poll() is None and time.monotonic() < deadline, (folder / "server.log").read_text()
            time.sleep(0.2)
        fsspec.filesystem("s3", **options(ports[-2])).call_s3("create_bucket", Bucket="logs")
        yield ports[-2]
    finally:
        server.kill()
        server.wait()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def s3(port, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return fsspec.filesystem("s3", **options(port))


@pytest.mark.xdist_group("s3")
class TestS3:
    def test_a_prefix_is_ingested_over_several_pages_and_unchanged_objects_are_skipped(self, s3, port, house):
        s3.pipe({f"logs/sweep/filler/{n:04}.txt": b"nothing\n" for n in range(1001)})
        s3.pipe("logs/sweep/z/checkpoint-20/trainer_state.json", trainer_state(range(1, 21)).encode())
        s3.pipe("logs/sweep/z2/train.log", loop_lines(range(1, 21), 1).encode())
        s3.pipe("logs/sweep/losslake.toml", b'[[runs]]\npath = "z2"\ntokens_per_step = 2\n')
        s3.pipe("logs/sweep-other/train.log", loop_lines(range(1, 21), 2).encode())
        report = losslake.ingest("s3://logs/sweep", house, storage_options=options(port))
        assert (len(report.skipped), report.failed) == (1001, [])
        assert table(house, "runs", ["name", "path", "tokens"]) == [
            ("z", "s3://logs/sweep/z", None),
            ("z2", "s3://logs/sweep/z2/train.log", 40),
        ]
        s3.pipe("logs/sweep/z2/train.log", loop_lines(range(1, 31), 1).encode())
        environment = {"AWS_ACCESS_KEY_ID": KEYS["key"], "AWS_SECRET_ACCESS_KEY": KEYS["secret"]}
        environment |= {"AWS_DEFAULT_REGION": "us-east-1", "NO_PROXY": "127.0.0.1"}
        endpoint = f"endpoint_url=http://127.0.0.1:{port}"
        done = cli(
            "ingest", "s3://logs/sweep/", "-w", house, "--json", "--storage-option", endpoint, env=environment
        )
        summary = json.loads(done.stdout)
        assert ([run["name"] for run in summary["updated"]], summary["unchanged"]) == (["z2"], 1)
        assert sorted(losses(house).values()) == [curve(range(1, 21)), curve(range(1, 31), 1)]

    def test_a_large_object_is_read_in_ranges_through_dropped_connections(self, s3, port, house, monkeypatch):
        monkeypatch.setattr(opening, "WHOLE_BYTES", 1000)
        s3.pipe("logs/large/train.log", loop_lines(range(1, 5000)).encode())
        with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Flaky) as relay:
            relay.daemon_threads, relay.target, relay.requests = True, port, 0
            threading.Thread(target=relay.serve_forever, daemon=True).start()
            flaky = options(relay.server_address[1])
            report = losslake.ingest("s3://logs/large/train.log", house, storage_options=flaky)
            relay.shutdown()
        assert (report.failed, relay.requests > 4) == ([], True)
        assert list(losses(house).values()) == [curve(range(1, 5000))]

    def test_wrong_keys_and_missing_prefixes_are_failures_with_a_cause(self, s3, port, house):
        (denied,) = losslake.ingest(
            "s3://logs/sweep", house, storage_options=options(port, secret="no")
        ).failed
        (missing,) = losslake.ingest("s3://logs/nothing", house, storage_options=options(port)).failed
        assert ("cannot be listed" in denied.reason, "no such object" in missing.reason) == (True, True)


class Flaky(socketserver.BaseRequestHandler):
    """Relays to the S3 server, but hangs up on every third request."""

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as upstream, suppress(OSError):
            threading.Thread(target=self.answer, args=[upstream], daemon=True).start()
            while data := self.request.recv(1 << 16):
                self.server.requests += 1
                if self.server.requests % 3 == 1:
                    return
                upstream.sendall(data)

    def answer(self, upstream):
        with suppress(OSError):
            while data := upstream.recv(1 << 16):
                self.request.sendall(data)


def test_other_fsspec_urls_work_too(house, tmp_path):
    fsspec.filesystem("memory").pipe(f"/{tmp_path.name}/a/train.log", loop_lines(range(1, 21)).encode())
    assert [run.name for run in losslake.ingest(f"memory://{tmp_path.name}", house).added] == ["a"]
    with pytest.raises(losslake.UsageError, match="cannot open nosuch://x"):
        losslake.ingest("nosuch://x", house)
