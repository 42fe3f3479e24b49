#!/usr/bin/env bash
# Usage: tests/aarch64/run.sh [CATCH_OPTION...]
# On Debian, cross-builds the kernels' tests for aarch64, and runs them under qemu-user.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=${BUILD:-$PWD/build-aarch64}
libraries=$build/libraries

scripts/install-packages.sh build test aarch64

# The target's libraries are only unpacked, so that the system needs no second architecture.
if [[ ! -d $libraries ]]; then
  mkdir -p "$build/apt/lists/partial"
  apt=(apt-get --quiet=2 -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State="$build/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$build/apt")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends libfmt-dev libsleef-dev
  for package in "$build"/apt/archives/lib{fmt,sleef}*.deb; do
    dpkg --extract "$package" "$libraries"
  done
fi

cmake -S tests/aarch64 -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DNXA_WERROR=ON \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_PREFIX_PATH="$libraries/usr"
cmake --build "$build"
qemu-aarch64 -L /usr/aarch64-linux-gnu "$build/unit_kernels" "$@"
