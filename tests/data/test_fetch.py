import hashlib
import io
import shutil
import tarfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from filelock import FileLock

from clickvar.data.datasets import open_dataset
from clickvar.data.fetch import bytes_to_fetch, fetch
from clickvar.data.loading import load_case
from clickvar.data.splits import msd_colon_splits
from clickvar_contract import ClickvarError
from data.samples import label, msd_folder, same


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        start = int(self.headers["Range"][6:-1]) if site.ranges else 0
        site.starts.append(start)
        if self.path != "/colon.tar" or start >= len(site.content):
            return self.send_error(416 if start else 404)
        self.send_response(206 if site.ranges else 200)
        self.send_header("Content-Length", str(site.claimed or len(site.content) - start))
        self.end_headers()
        return self.wfile.write(site.content[start : site.cut])

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def archive(shared, tmp_path_factory):
    folder = msd_folder(tmp_path_factory.mktemp("colon"), msd_colon_splits()["test"])
    shutil.copy(shared / "data/msd-colon/dataset.json", folder)
    shutil.copy(shared / "data/odd-files/macos/._colon_001.nii.gz", folder / "imagesTr")
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        tar.add(folder, "Task10_Colon")
    return content.getvalue()


@pytest.fixture
def site(archive, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as site:
        vars(site).update(content=archive, cut=None, claimed=None, ranges=True, starts=[])
        site.url = f"http://127.0.0.1:{site.server_port}/colon.tar"
        site.md5 = lambda: hashlib.md5(site.content).hexdigest()
        site.fetch = lambda: fetch("msd-colon", tmp_path, site.url, site.md5())
        Thread(target=site.serve_forever, args=[0.01]).start()
        yield site
        site.shutdown()


def test_the_command_gives_the_authors_split_and_fetches_once(site, tmp_path, clickvar):
    assert bytes_to_fetch("msd-colon", tmp_path) > 5e9
    options = "--out", tmp_path, "--url", site.url, "--md5", site.md5()
    done = clickvar("data", "fetch", "msd-colon", *options)
    folder = tmp_path / "Task10_Colon"
    assert (done.returncode, done.stdout) == (0, f"{folder}\n")
    assert "Downloading" in done.stderr
    cases = open_dataset(folder).cases
    assert len(cases) == 26
    assert same(load_case(cases[0])[1], label())
    assert not [*tmp_path.glob("*.part"), *folder.rglob("._*")]
    assert site.fetch() == folder
    assert (site.starts, bytes_to_fetch("msd-colon", tmp_path)) == ([0], 0)


def test_a_copy_on_disk_serves_as_a_mirror(site, tmp_path):
    (tmp_path / "copy.tar").write_bytes(site.content)
    folder = fetch("msd-colon", tmp_path, (tmp_path / "copy.tar").as_uri(), site.md5())
    assert len(open_dataset(folder).cases) == 26


def test_a_wrong_checksum_leaves_nothing(site, tmp_path):
    with pytest.raises(ClickvarError, match=f"{site.md5()}, expected bad7a188"):
        fetch("msd-colon", tmp_path, site.url)
    assert not list(tmp_path.glob("Task10*"))


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_resumes(site, tmp_path, ranges):
    site.cut, site.ranges = 5000, ranges
    with pytest.raises(ClickvarError, match="closed after 5,000 of"):
        site.fetch()
    assert not (tmp_path / "Task10_Colon").exists()
    site.cut = None
    assert len(open_dataset(site.fetch()).cases) == 26
    assert site.starts == [0, 5000 if ranges else 0]


def test_a_kill_while_unpacking_costs_no_second_download(site, tmp_path):
    (tmp_path / "Task10_Colon.tar.part").write_bytes(site.content)
    msd_folder(tmp_path / ".Task10_Colon.part/Task10_Colon", ["stale"])
    assert not list(site.fetch().rglob("stale*"))
    assert site.starts == [len(site.content)]


@pytest.mark.parametrize("kind", ["parent", "absolute", "link"])
def test_an_archive_cannot_write_outside_its_folder(site, tmp_path, kind):
    names = {"parent": "../escaped", "absolute": f"{tmp_path}/escaped", "link": "Task10_Colon/a"}
    member = tarfile.TarInfo(names[kind])
    if kind == "link":
        member.type, member.linkname = tarfile.SYMTYPE, str(tmp_path)
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        tar.addfile(member)
    site.content = content.getvalue()
    with pytest.raises(ClickvarError, match="not a plain file"):
        site.fetch()
    assert not (tmp_path / "escaped").exists()
    assert not (tmp_path / "Task10_Colon").exists()


def test_a_half_unpacked_copy_is_not_taken_for_done(site, tmp_path):
    folder = msd_folder(tmp_path / "Task10_Colon", ["colon_001"], name="Colon")
    with pytest.raises(ClickvarError, match=f"{folder} is incomplete"):
        site.fetch()


def test_other_faults_get_one_line(site, tmp_path):
    with pytest.raises(ClickvarError, match="there is msd-colon"):
        fetch("colon", tmp_path, site.url)
    with pytest.raises(ClickvarError, match="404"):
        fetch("msd-colon", tmp_path, f"{site.url}.gone")
    with FileLock(tmp_path / ".Task10_Colon.lock"), pytest.raises(ClickvarError, match="another"):
        site.fetch()
    site.claimed, site.cut = 10**16, 0
    with pytest.raises(ClickvarError, match="MB free"):
        site.fetch()
