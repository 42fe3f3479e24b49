#!/usr/bin/env bash
# Usage: ./build.sh [CMAKE_OPTION...]
# Installs the packages that are missing, and builds build/app/nxa and its manual.
set -euo pipefail
cd "$(dirname "$0")"

scripts/install-packages.sh build
cmake --preset release --log-level=WARNING "$@" >/dev/null
cmake --build --preset release --target nxa_app nxa_man
