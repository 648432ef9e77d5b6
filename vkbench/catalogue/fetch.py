"""Fetches bundles of packages into the drivers' folder.

A bundle gets its name by a rename once it is whole, so a folder that has the name can be used without a lock. Downloads
stay until every bundle is whole, and the fetch after an interrupted one takes up those whose hashes are right.
"""

import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from vkbench.catalogue.mirror import Mirror, MirrorError, RemoteFile, mirrors
from vkbench.catalogue.packages import Bundle, Package, read_index, unpack, with_dependencies
from vkbench.errors import file_errors
from vkbench.folders import cache_folder

FOLDER_VARIABLE = "VKBENCH_DRIVERS"
DOWNLOADS_AT_ONCE = 4
BAR_WIDTH, BAR_SECONDS = 30, 0.1


def drivers_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or cache_folder() / "drivers").absolute()


def is_fetched(bundle: Bundle) -> bool:
    return (drivers_folder() / bundle.folder).is_dir()


def fetch(bundles: Sequence[Bundle]) -> None:
    """Download and unpack those of the bundles that are not there yet."""
    if all(map(is_fetched, bundles)):
        return
    folder = drivers_folder()
    with file_errors(f"cannot unpack the drivers into {folder}"), _alone_in(folder):
        if missing := [bundle for bundle in dict.fromkeys(bundles) if not is_fetched(bundle)]:
            try:
                _fetch(missing, folder)
            except MirrorError as error:
                raise MirrorError(f"cannot fetch the catalogue's drivers: {error}") from None


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    import fcntl

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            logging.getLogger("vkbench").warning("Waiting for another process, which is fetching the drivers.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _fetch(bundles: list[Bundle], folder: Path) -> None:
    downloads, staging = folder / "downloads", folder / "downloads" / "unpacking"
    downloads.mkdir(exist_ok=True)
    mirror, contents = _first_usable_mirror(bundles, downloads)
    files = list(dict.fromkeys(package.file for packages in contents.values() for package in packages))
    download_bytes = sum(file.size for file in files)
    disk_bytes = sum(package.unpacked_bytes for packages in contents.values() for package in packages)
    logging.getLogger("vkbench").warning(
        f"Fetching {', '.join(bundle.folder for bundle in bundles)} from {mirror}, once: {download_bytes / 1e6:.0f} MB "
        f"to download, and up to {disk_bytes / 1e6:.0f} MB in {folder}."
    )
    with _bar("downloading", download_bytes) as show:
        _download(mirror, files, downloads, show)
    with _bar("unpacking", disk_bytes) as show:
        done = 0
        for bundle, packages in contents.items():
            shutil.rmtree(staging, ignore_errors=True)
            for package in packages:
                show(done)
                unpack(downloads / package.file.sha256, staging, bundle.only)
                done += package.unpacked_bytes
            staging.rename(folder / bundle.folder)
    shutil.rmtree(downloads)


def _first_usable_mirror(bundles: list[Bundle], downloads: Path) -> tuple[Mirror, dict[Bundle, list[Package]]]:
    """apt's settings may also name other people's repositories, under the names of Debian's suites."""
    errors = []
    for mirror in mirrors():
        try:
            return mirror, _contents(mirror, bundles, downloads)
        except MirrorError as error:
            errors.append(str(error))
    raise MirrorError("; ".join(errors))


def _contents(mirror: Mirror, bundles: list[Bundle], downloads: Path) -> dict[Bundle, list[Package]]:
    release = cache(lambda suite: mirror.release(suite, downloads))

    @cache
    def index(suite: str, architecture: str) -> dict[str, str]:
        file = release(suite).get(f"main/binary-{architecture}/Packages.xz")
        if not file:
            raise MirrorError(f"{mirror} has no packages for {architecture}")
        return read_index(mirror.fetch(file, downloads))

    contents = {}
    for bundle in bundles:
        known = {name: text for suite in bundle.suites for name, text in index(suite, bundle.architecture).items()}
        contents[bundle] = with_dependencies(bundle.packages, known)
    return contents


def _download(mirror: Mirror, files: list[RemoteFile], downloads: Path, show: Callable[[int], None]) -> None:
    pool = ThreadPoolExecutor(DOWNLOADS_AT_ONCE)
    try:
        waiting = {pool.submit(mirror.fetch, file, downloads) for file in files}
        while waiting:
            finished, waiting = wait(waiting, BAR_SECONDS)
            for future in finished:
                future.result()
            show(sum(_sizes(downloads / file.sha256 for file in files)))
    finally:
        pool.shutdown(cancel_futures=True)


def _sizes(paths: Iterable[Path]) -> Iterator[int]:
    for path in paths:
        with suppress(FileNotFoundError):
            yield path.stat().st_size


@contextmanager
def _bar(label: str, total_bytes: int) -> Iterator[Callable[[int], None]]:
    """A progress bar, if the error stream is a terminal."""

    def draw(line: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)

    def show(done_bytes: int) -> None:
        bar = "#" * (BAR_WIDTH * done_bytes // max(total_bytes, 1))
        draw(f"[{bar:-<{BAR_WIDTH}}] {done_bytes / 1e6:.0f}/{total_bytes / 1e6:.0f} MB {label}")

    try:
        yield show
    finally:
        draw("")
