"""A Debian mirror: finding one, checking its signature, and downloading its files against their hashes."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from vkbench.errors import NoDeviceError

MIRROR_VARIABLE, KEYRING_VARIABLE = "VKBENCH_DEBIAN_MIRROR", "VKBENCH_DEBIAN_KEYRING"
# Debian's public key comes with the package, since other distributions do not have it.
KEYRING = Path(__file__).with_name("debian-13-archive-key.gpg")
DEBIAN_SUITES = {"bullseye", "bookworm", "trixie", "forky", "sid", "oldstable", "stable", "testing", "unstable"}
APT_HELPER = "/usr/lib/apt/apt-helper"
SILENCE_SECONDS = 30


class MirrorError(NoDeviceError):
    """A mirror cannot be reached or trusted."""


class RemoteFile(NamedTuple):
    path: str
    size: int
    sha256: str


class Mirror(NamedTuple):
    address: str
    is_from_apt: bool

    def __str__(self) -> str:
        return re.sub(r"//[^/]*@", "//", self.address)  # An address may hold a password.

    def release(self, suite: str, folder: Path) -> dict[str, RemoteFile]:
        """The files that the suite's signed list names, by their paths within the suite."""
        signed, path = folder / f"{suite}.InRelease", f"dists/{suite}/InRelease"
        self._download(path, signed)
        text = _signed_text(signed)
        if not re.search(rf"(?m)^Codename: {suite}$", text):
            raise MirrorError(f"{self}/{path} does not have Debian's signature for {suite}")
        files = re.findall(r"(?m)^ ([0-9a-f]{64}) +(\d+) (\S+)$", text)
        return {name: RemoteFile(f"dists/{suite}/{name}", int(size), digest) for digest, size, name in files}

    def fetch(self, file: RemoteFile, folder: Path) -> Path:
        """Download a file, unless an earlier fetch left all of it in the folder."""
        target = folder / file.sha256
        if not _has_hash(target, file.sha256):
            self._download(file.path, target)
            if not _has_hash(target, file.sha256):
                target.unlink()
                raise MirrorError(f"{self}/{file.path} does not have the hash that Debian signed")
        return target

    def _download(self, path: str, target: Path) -> None:
        from http.client import HTTPException
        from urllib.request import urlopen

        url = f"{self.address}/{path}"
        target.unlink(missing_ok=True)
        if self.is_from_apt:
            # apt's own program knows the proxies, logins and transports in apt's settings.
            command = [APT_HELPER, "-o", "APT::Sandbox::User=root", "download-file", url, str(target)]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if done.returncode:
                said = re.sub(r"^E: (Failed to fetch \S+)?", "", done.stderr.strip()).partition("\n")[0]
                raise MirrorError(f"cannot download {self}/{path}: {' '.join(said.split())}")
            return
        try:
            with urlopen(url, timeout=SILENCE_SECONDS) as response, target.open("wb") as file:
                shutil.copyfileobj(response, file)
        except (OSError, ValueError, HTTPException) as error:
            reason = getattr(error, "reason", error) if str(self) == self.address else "give a login in apt's settings"
            raise MirrorError(f"cannot download {self}/{path}: {reason}") from None


def mirrors() -> list[Mirror]:
    """The mirror that the variable names, or else each source in apt's settings that may be one."""
    if address := os.environ.get(MIRROR_VARIABLE):
        return [Mirror(address.rstrip("/"), False)]
    targets = ""
    if shutil.which("apt-get"):
        command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)"]
        targets = subprocess.run(command, capture_output=True, text=True).stdout
    sources = re.findall(r"(?m)^(\S+?)/? (\S+) main$", targets)
    found = [Mirror(address, True) for address, suite in sources if suite in DEBIAN_SUITES]
    if not found:
        example = f"{MIRROR_VARIABLE}=https://deb.debian.org/debian"
        raise MirrorError(f"apt's settings name no Debian mirror: give the address of one, as in {example}")
    return list(dict.fromkeys(found))


def _has_hash(path: Path, sha256: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _signed_text(signed: Path) -> str:
    """The text that a key of the keyring has signed, or nothing. Whatever surrounds it in the file is left out."""
    keyring, text = Path(os.environ.get(KEYRING_VARIABLE) or KEYRING).absolute(), signed.with_suffix(".Release")
    if not keyring.is_file():
        raise MirrorError(f"{KEYRING_VARIABLE} names {keyring}, which is not a file")
    text.unlink(missing_ok=True)
    files = ["--keyring", str(keyring), "--output", str(text), str(signed)]
    if shutil.which("gpgv"):
        # gpgv's exit status is no guide: it also fails on a second signature whose key it does not have.
        status = subprocess.run(["gpgv", "--status-fd", "1", *files], capture_output=True).stdout
        said = set(re.findall(rb"(?m)^\[GNUPG:\] (\w+)", status))
        is_good = {b"GOODSIG", b"VALIDSIG"} <= said and not said & {b"BADSIG", b"ERROR", b"NODATA"}
    elif shutil.which("sqv"):
        is_good = not subprocess.run(["sqv", "--cleartext", *files], capture_output=True).returncode
    else:
        raise MirrorError("Debian's signature cannot be checked: install gpgv or sqv")
    return text.read_text(encoding="utf-8", errors="replace") if is_good else ""
