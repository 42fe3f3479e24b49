#!/usr/bin/env bash
# Usage: tests/python/run.sh [PIP_WHEEL_OPTION...]
# Builds the wheel, installs it in a fresh environment outside the checkout, and tests it there.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
"$root/scripts/install-packages.sh" build python
"$root/scripts/make-venv.sh"
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

python3 -m venv venv
pip() { venv/bin/pip --quiet --disable-pip-version-check "$@"; }
# Beside build/ and by its compiler, so that ccache finds its objects if CCACHE_BASEDIR is set.
CXX=${CXX:-c++} pip wheel --no-deps --config-settings=build-dir="$root/build-wheel" "$@" "$root"
pip install ./nxa_arrays-*.whl

# pytest and the other libraries come from the tests' environment.
packages() { "$1/bin/python" -c 'import site; print(site.getsitepackages()[0])'; }
packages "$root/build/venv" >"$(packages venv)/tests.pth"
NXA=$folder/venv/bin/nxa venv/bin/python -m pytest "$root/tests/python"
