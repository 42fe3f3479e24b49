#!/usr/bin/env bash
# Usage: tests/run.sh [CMAKE_OPTION...]
# Installs what is missing, builds everything, and runs all tests.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test
scripts/make-venv.sh
scripts/from-conda.sh "$PWD/build/seaweedfs" seaweedfs ||
  echo "The tests of S3 will be skipped: their server comes from conda-forge, by micromamba." >&2
./build.sh -DNXA_BUILD_TESTS=ON "$@"
cmake --build --preset release

ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error
build/venv/bin/pytest --numprocesses "$(nproc)"
