#!/usr/bin/env bash
# Usage: scripts/tidy.sh [BUILD_FOLDER]
# Runs clang-tidy on all that a configured build compiles, the samples, and the Python module.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build}
scripts/make-venv.sh build/lint-venv .ci/requirements.txt
python=build/lint-venv/bin/python
# The build's flags are for its own compiler, which has already given its warnings.
tidy=(clang-tidy-19 --quiet --config-file=.clang-tidy --extra-arg=-w)

{
  sed -n 's/^ *"file": "\(.*\.c[px][px]\)",\?$/\1/p' "$build/compile_commands.json" | sort -u |
    xargs -d '\n' -n 1 -P "$(nproc)" "${tidy[@]}" -p "$build"
  "${tidy[@]}" samples/*/*.cpp -- -std=c++20 -Ilib/include -Iformats/include
  "${tidy[@]}" python/*.cpp -- -std=c++20 -I. -Ilib/include -Iformats/include \
    -isystem "$("$python" -m nanobind --include_dir)" \
    -isystem "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')"
} 2>&1 | sed '/^[0-9]* warnings\? generated\.$/d'
