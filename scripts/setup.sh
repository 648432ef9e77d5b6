# What scripts/vkbench and scripts/test share. Everything that it makes lies in .venv/ and .drivers/.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python="$root/.venv/bin/python"
drivers="$root/.drivers"
archives="$drivers/apt/archives"
export PYTHONPATH="$root${PYTHONPATH:+:$PYTHONPATH}"
# The catalogue's drivers are those of the tests, unless the caller has chosen a place for them.
[ -n "${VKBENCH_CACHE:-}" ] || export VKBENCH_DRIVERS="${VKBENCH_DRIVERS:-$drivers}"

say() { echo "vkbench: $*" >&2; }

make_venv() {
    local candidate
    for candidate in python3 python3.14 python3.13 python3.12 python3.11; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$candidate" -m venv --clear "$root/.venv" >&2 && return
            say "cannot make a virtual environment: install python3-venv"
            exit 2
        fi
    done
    say "Python 3.11 or later is needed"
    exit 2
}

# Installs a lock file into .venv/, unless just that file is there already.
install_lock() {
    local lock="$root/requirements/$1" installed="$root/.venv/installed-$1"
    [ -x "$python" ] && cmp -s "$lock" "$installed" && return
    "$python" -m pip --version >/dev/null 2>&1 || make_venv
    say "installing the packages of requirements/$1 into .venv/"
    "$python" -m pip install --quiet --disable-pip-version-check --no-deps --requirement "$lock" >&2
    cp "$lock" "$installed"
}

# apt with lists and a cache of its own, so that it needs no root and changes nothing on the system.
private_apt() {
    mkdir -p "$drivers/apt/lists/partial" "$archives/partial"
    apt-get -qq -o "Dir::State::Lists=$drivers/apt/lists" -o "Dir::Cache=$drivers/apt" \
        -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)" "$@" >&2
}

# Unpacks one of the distribution's packages into .drivers/PACKAGE: alone, or with the dependencies that are missing.
unpack() {
    local package=$1 with=${2:-alone} archive
    [ -d "$drivers/$package" ] && return
    command -v apt-get >/dev/null || return
    say "unpacking the package $package into .drivers/"
    private_apt update || return
    rm -rf "$archives"/*.deb "$drivers/unpacking"
    if [ "$with" = alone ]; then
        (cd "$archives" && private_apt download "$package") || return
    else
        private_apt install --download-only --reinstall --no-install-recommends --yes "$package" || return
    fi
    for archive in "$archives"/*.deb; do
        dpkg -x "$archive" "$drivers/unpacking" || return
    done
    rm -f "$archives"/*.deb
    mv "$drivers/unpacking" "$drivers/$package"
}

use_libraries_of() {
    local folder
    for folder in "$drivers/$1"/usr/lib/*-linux-*; do
        export LD_LIBRARY_PATH="$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    done
}

# Loaders before 1.3.207 know only the first name; later ones prefer the second.
use_drivers() { export VK_ICD_FILENAMES="$1" VK_DRIVER_FILES="$1"; }

swiftshader="$drivers/chromium-common/usr/lib/chromium/vk_swiftshader_icd.json"
