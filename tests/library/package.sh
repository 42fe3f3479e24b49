#!/usr/bin/env bash
# Installs the build, and builds the samples against it, outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/../.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The copy is moved, so that it cannot depend on where it was installed.
cmake --install build --prefix "$work/installed" >/dev/null
mv "$work/installed" "$work/prefix"
cp -r samples/library "$work/sample"
cp -r samples/whole_file "$work/whole_file"
cd "$work"

if grep -rF "$checkout" prefix/lib*/cmake; then
  echo "The package names the checkout." >&2
  exit 1
fi
if grep -rh '^#include' prefix/include | grep -vE '^#include (<[a-z_]+>|"nxa/[a-z_]+\.hpp")$'; then
  echo "A public header needs more than the standard library." >&2
  exit 1
fi

cmake -S sample -B found -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build found --target example
found/example >output.txt
diff output.txt sample/expected.txt
prefix/bin/nxa info example.h5 >/dev/null

cmake -S whole_file -B second -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build second

# As part of another project, nxa brings its library and nothing else.
mkdir parent
cat >parent/CMakeLists.txt <<CMAKE
cmake_minimum_required(VERSION 3.22)
project(parent CXX)
add_subdirectory("$checkout" nxa)
add_executable(example ../sample/example.cpp)
target_link_libraries(example PRIVATE nxa::nxa)
CMAKE
cmake -S parent -B nested -G Ninja >/dev/null
ninja -C nested -n >plan.txt
grep -q 'Linking CXX executable example' plan.txt
if grep -E 'nxa/(tests|app)/' plan.txt; then
  echo "add_subdirectory builds more than the library." >&2
  exit 1
fi
