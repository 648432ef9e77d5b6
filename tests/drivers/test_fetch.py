"""Fetches small packages from a Debian mirror that the tests build, sign and serve."""

import hashlib
import lzma
import os
import pty
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

import vkbench
from tests.conftest import ROOT
from vkbench.catalogue.fetch import fetch
from vkbench.catalogue.packages import Bundle

BUNDLE = Bundle("system", "amd64", ("driver",))
FETCH = f"from vkbench.catalogue.fetch import *; from vkbench.catalogue.packages import Bundle; fetch([{BUNDLE}])"
SUITES = {
    "trixie": {"driver": "", "library": "Pre-Depends: driver\n", "unrelated": ""},
    "trixie-backports": {"driver": "Depends: absent (>= 2) | library:any (>= 1)\n"},
}


def build_package(name, suite, relations, root):
    tree, archive = root.parent / "trees" / suite / name, root / "pool" / f"{name}-{suite}.deb"
    control = f"Package: {name}\nVersion: 1\nArchitecture: amd64\nMaintainer: nobody\nDescription: none\n{relations}"
    for path, text in ((tree / "DEBIAN/control", control), (tree / "usr" / name, suite)):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    (tree / "usr" / f"{name}.link").symlink_to(f"/etc/{name}")
    archive.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["dpkg-deb", "--root-owner-group", "--build", tree, archive], check=True, capture_output=True)
    data = archive.read_bytes()
    return f"{control}Filename: pool/{archive.name}\nSize: {len(data)}\nSHA256: {hashlib.sha256(data).hexdigest()}\n"


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    """A folder with the mirror and its key."""
    folder, home = tmp_path_factory.mktemp("debian"), tmp_path_factory.mktemp("gpg")

    def gpg(*arguments, text=""):
        command = ["gpg", "--homedir", home, "--batch", "--passphrase", "", *arguments]
        return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout

    gpg("--quick-generate-key", "mirror", "ed25519")
    (folder / "key.gpg").write_bytes(gpg("--export"))
    for suite, packages in SUITES.items():
        paragraphs = [build_package(name, suite, relations, folder / "mirror") for name, relations in packages.items()]
        index, place = lzma.compress("\n".join(paragraphs).encode()), "main/binary-amd64/Packages.xz"
        path = folder / "mirror/dists" / suite / place
        path.parent.mkdir(parents=True)
        path.write_bytes(index)
        release = f"Codename: {suite}\nSHA256:\n {hashlib.sha256(index).hexdigest()} {len(index)} {place}\n"
        (path.parents[2] / "InRelease").write_bytes(gpg("--clearsign", text=release))
    subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)
    return folder


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.before(self.path)
        with suppress(ConnectionError):
            super().do_GET()

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def mirror(signed, tmp_path, monkeypatch):
    root = shutil.copytree(signed / "mirror", tmp_path / "mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        server.root, server.requests, server.before = root, [], lambda _path: None
        server.address, server.drivers = f"http://127.0.0.1:{server.server_port}", tmp_path / "cache" / "drivers"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.delenv("VKBENCH_DRIVERS")
        monkeypatch.setenv("VKBENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("VKBENCH_DEBIAN_MIRROR", server.address)
        monkeypatch.setenv("VKBENCH_DEBIAN_KEYRING", str(signed / "key.gpg"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def unpacked(mirror):
    return {path.name: path.read_text() for path in (mirror.drivers / "system/usr").iterdir() if not path.is_symlink()}


def use_apt_sources(lines, tmp_path, monkeypatch):
    (tmp_path / "sources.list").write_text(lines)
    settings = f'Dir::Etc::SourceList "{tmp_path}/sources.list"; Dir::Etc::SourceParts "/dev/null";'
    (tmp_path / "apt.conf").write_text(f'{settings} Acquire::http::Proxy::127.0.0.1 "DIRECT";')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.delenv("VKBENCH_DEBIAN_MIRROR")


def test_backports_and_dependencies_are_fetched_once_after_the_size_is_stated(mirror, caplog):
    stated = []
    mirror.before = lambda path: path.endswith(".deb") and stated.append("MB to download" in caplog.text)
    bundles = [BUNDLE, Bundle("part", "amd64", ("library",), only="usr/library")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(fetch, [bundles, bundles]))
    assert unpacked(mirror) == {"driver": "trixie-backports", "library": "trixie"}
    assert [path.name for path in (mirror.drivers / "part/usr").iterdir()] == ["library"]
    assert stated == [True, True] and len(set(mirror.requests)) == len(mirror.requests)
    assert {path.name for path in mirror.drivers.iterdir()} == {"system", "part", "lock"}


def test_a_terminal_gets_a_bar(mirror):
    screen, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", FETCH], cwd=ROOT, stderr=terminal, check=True)
    assert f"[{'#' * 30}]" in os.read(screen, 9999).decode()
    os.close(screen)
    os.close(terminal)


def test_apts_settings_give_the_source_and_another_repository_is_passed_over(mirror, tmp_path, monkeypatch):
    sources = f"deb {mirror.address}/other bookworm main\ndeb {mirror.address} bookworm main\n"
    use_apt_sources(sources, tmp_path, monkeypatch)
    fetch([BUNDLE])
    assert unpacked(mirror)["driver"] == "trixie-backports"


def test_another_distribution_is_told_of_the_variable(mirror, tmp_path, monkeypatch, cli):
    use_apt_sources(f"deb {mirror.address} noble main\n", tmp_path, monkeypatch)
    result = cli("devices", "--gpu", "quest-3")
    assert (result.returncode, result.stderr.count("\n")) == (3, 1) and "VKBENCH_DEBIAN_MIRROR" in result.stderr


@pytest.mark.parametrize(
    ("file", "change", "said"),
    [
        ("dists/trixie/InRelease", lambda data: data.replace(b"SHA256:\n", b"A: b\nSHA256:\n"), "signature"),
        ("dists/trixie/InRelease", lambda data: data.split(b"\n\n")[1].split(b"-----")[0], "signature"),
        ("dists/trixie/main/binary-amd64/Packages.xz", lambda data: data + bytes(4), "hash"),
        ("pool/library-trixie.deb", lambda data: data[:-1], "hash"),
    ],
)
def test_a_changed_file_is_refused_and_the_next_fetch_works(mirror, file, change, said):
    path = mirror.root / file
    whole = path.read_bytes()
    path.write_bytes(change(whole))
    with pytest.raises(vkbench.NoDeviceError, match=f"{file} does not have .*{said}"):
        fetch([BUNDLE])
    assert not (mirror.drivers / "system").exists()
    path.write_bytes(whole)
    fetch([BUNDLE])
    assert len(unpacked(mirror)) == 2


def test_only_debians_key_is_trusted_by_default(mirror, monkeypatch):
    monkeypatch.delenv("VKBENCH_DEBIAN_KEYRING")
    with pytest.raises(vkbench.NoDeviceError, match="Debian's signature"):
        fetch([BUNDLE])


def test_a_killed_fetch_is_taken_up(mirror):
    reached, killed = Event(), Event()
    mirror.before = lambda path: "library" in path and (reached.set() or killed.wait(60))
    with subprocess.Popen([sys.executable, "-c", FETCH], cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        assert reached.wait(60)
        process.send_signal(signal.SIGKILL)
    killed.set()
    assert not (mirror.drivers / "system").exists()
    fetch([BUNDLE])
    assert len(unpacked(mirror)) == 2
    assert mirror.requests.count("/dists/trixie/main/binary-amd64/Packages.xz") == 1


def test_macos_is_told_to_use_a_linux_host(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(vkbench.NoDeviceError, match=r"need Linux.* this is macOS.*ssh HOST vkbench"):
        vkbench.device(gpu="mali-g610")
    assert vkbench.gpus()
