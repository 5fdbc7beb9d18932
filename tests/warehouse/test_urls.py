"""Logs behind HTTP and FTP servers on loopback, and in fsspec's other file systems."""

import base64
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import losslake
from losslake.discover.objects import entry_of
from losslake.pipeline import opening
from support import append, cli, curve, loop_lines, losses, table, trainer_state, write


class Plain(SimpleHTTPRequestHandler):
    """What `python -m http.server` runs. It ignores ranges, and its index pages give no sizes."""

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve(logs):
    with ExitStack() as stack:

        def start(handler=Plain):
            server = ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=logs))
            stack.enter_context(server)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start


@pytest.fixture
def sweep(logs):
    write(logs / "sweep" / "a" / "trainer_state.json", trainer_state(range(1, 21)))
    write(logs / "sweep" / "b 5% é#" / "train.log", loop_lines(range(1, 21), 1))
    write(logs / "sweep" / "losslake.toml", '[[runs]]\npath = "b 5*"\ntokens_per_step = 2\n')
    return logs / "sweep"


RUNS = [("a", None), ("b 5% é#", 40)]


@pytest.mark.parametrize("ending", ["/sweep", "/sweep/"])
def test_a_folder_is_read_as_on_disk_and_only_changes_are_read_again(serve, sweep, house, ending):
    write(sweep / ".git" / "train.log", loop_lines(range(1, 21), 2))
    (sweep / "a" / "latest").symlink_to(".")
    url = serve() + ending
    assert losslake.ingest(url, house).failed == []
    assert table(house, "runs", ["name", "tokens"]) == RUNS
    assert len(table(house, "files")) == losslake.ingest(url, house).unchanged == 2
    append(sweep / "b 5% é#" / "train.log", loop_lines(range(21, 31), 1))
    report = losslake.ingest(url, house)
    assert ([run.name for run in report.updated], report.unchanged) == (["b 5% é#"], 1)
    assert sorted(losses(house).values()) == [curve(range(1, 21)), curve(range(1, 31), 1)]


@pytest.mark.parametrize("query", ["", "?download=true"])
def test_a_files_url_is_read(serve, sweep, house, query):
    done = cli("ingest", f"{serve()}/sweep/a/trainer_state.json{query}", "-w", house)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    assert list(losses(house).values()) == [curve(range(1, 21))]


def test_a_large_file_is_whole_though_ranges_are_ignored_and_a_connection_drops(
    serve, logs, house, monkeypatch
):
    cuts = [100_000]

    class Dropping(Plain):
        def copyfile(self, source, output):
            output.write(source.read(cuts.pop() if cuts else -1))

    monkeypatch.setattr(opening, "WHOLE_BYTES", 1000)
    write(logs / "train.log", loop_lines(range(1, 9000)))
    assert losslake.ingest(f"{serve(Dropping)}/train.log", house).failed == []
    assert (list(losses(house).values()), cuts) == ([curve(range(1, 9000))], [])


@pytest.mark.parametrize("missing", ["Content-Length", "Last-Modified"])
def test_a_missing_size_or_stamp_is_unknown_so_the_file_is_read_again(serve, sweep, house, missing):
    class Terse(Plain):
        def send_header(self, name, value):
            if name != missing:
                super().send_header(name, value)

    url = f"{serve(Terse)}/sweep"
    losslake.ingest(url, house)
    assert table(house, "runs", ["name", "tokens"]) == RUNS
    assert table(house, "files", ["size"]) == sorted(
        ((each.stat().st_size,) for each in sweep.glob("*/*")), key=repr
    )
    append(sweep / "b 5% é#" / "train.log", loop_lines(range(21, 31), 1))
    assert losslake.ingest(url, house).unchanged == 0
    assert sorted(losses(house).values()) == [curve(range(1, 21)), curve(range(1, 31), 1)]


def test_only_links_below_the_folder_are_followed(serve, logs, sweep, house):
    write(logs / "other" / "train.log", loop_lines(range(1, 21), 2))
    links = ["?C=N;O=D", "../", "/other/", "%2e%2e/other/", "#top", "./a", "gone.log", f"{serve()}/sweep/"]
    write(sweep / "index.html", "".join(f'<a href="{link}">link</a>' for link in links))
    report = losslake.ingest(f"{serve()}/sweep/", house)
    assert ([run.name for run in report.added], report.failed, report.skipped) == (["a"], [], [])


def test_a_password_in_the_url_is_used_and_not_stored(serve, sweep, house):
    class Guarded(Plain):
        def send_head(self):
            if self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:hunter22').decode()}":
                return super().send_head()
            return self.send_error(401)

    url = f"{serve(Guarded)}/sweep"
    assert "the server answers 401" in losslake.ingest(url, house).failed[0].reason
    assert len(losslake.ingest(url.replace("//", "//me:hunter22@"), house).added) == 2
    assert "hunter22" not in repr(table(house, "files") + table(house, "runs"))


def test_each_failure_names_its_place_and_cause(serve, logs, sweep, house):
    class Refusing(Plain):
        def send_head(self):
            return self.send_error(403) if self.path.endswith(".json") else super().send_head()

    write(logs / "site" / "index.html", "<p>Welcome</p>")
    url = serve(Refusing)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        report = losslake.ingest([f"{url}/sweep", f"{url}/none", f"{url}/site", closed], house)
    failed = dict(report.failed)
    assert "Cannot connect" in failed.pop(closed)
    assert "links to no file" in failed.pop(f"{url}/site")
    assert "404" in failed.pop(f"{url}/none")
    assert failed == {
        f"{url}/sweep/a/trainer_state.json": "it cannot be read: the server answers 403 Forbidden"
    }
    assert len(report.added) == 1


FTP = """
import sys
from pyftpdlib import authorizers, handlers, servers
handlers.FTPHandler.authorizer = authorizers.DummyAuthorizer()
handlers.FTPHandler.authorizer.add_anonymous(sys.argv[1])
server = servers.FTPServer(("127.0.0.1", 0), handlers.FTPHandler)
print(server.address[1], flush=True)
server.serve_forever()
"""


def test_a_folder_and_a_file_over_ftp(logs, sweep, house, tmp_path):
    with subprocess.Popen([sys.executable, "-c", FTP, logs], stdout=subprocess.PIPE) as server:
        try:
            url = f"ftp://127.0.0.1:{int(server.stdout.readline())}/sweep"
            assert losslake.ingest(url, house).failed == []
            assert table(house, "runs", ["name", "tokens"]) == RUNS
            assert losslake.ingest(url, house).unchanged == 2
            assert len(losslake.ingest(f"{url}/a/trainer_state.json", tmp_path / "one").added) == 1
        finally:
            server.kill()


@pytest.mark.parametrize("kind", ["zip", "tar"])
@pytest.mark.parametrize(("inside", "count"), [("", 2), ("sweep", 2), ("sweep/a/trainer_state.json", 1)])
def test_an_archive_is_read_through_a_chained_url(logs, sweep, house, tmp_path, kind, inside, count):
    url = f"{kind}://{inside}::{shutil.make_archive(tmp_path / 'logs', kind, logs, 'sweep')}"
    report = losslake.ingest(url, house)
    assert (len(report.added), report.failed) == (count, [])
    assert losslake.ingest(url, house).unchanged == count


def test_the_hugging_face_hubs_blob_id_is_a_stamp():
    info = {"size": 1206, "type": "file", "blob_id": "378f7406", "lfs": None, "last_commit": None}
    assert entry_of("hf://a/b/c", "hf://a/b/c", info)[1:3] == (1206, "378f7406")
