#!/usr/bin/env bash
# Usage: scripts/test-current.sh [CMAKE_OPTION...]
# Builds with clang against the current releases of the libraries, which micromamba takes from
# conda-forge, and runs the tests: with HDF5 2, and then with HDF5 1.14.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$PWD/build-current

# Usage: fetch PREFIX PACKAGE...
fetch() {
  [[ -d $1 ]] || micromamba create --yes --quiet --override-channels -c conda-forge --prefix "$@"
}

scripts/install-packages.sh build test clang
scripts/make-venv.sh
scripts/from-conda.sh "$PWD/build/seaweedfs" seaweedfs
libraries=$build/libraries
fetch "$libraries" 'catch2>=3' cli11 fmt libhwy nlohmann_json utfcpp

# They need conda-forge's newer libstdc++. Clang warns of a deprecation within that of GCC 12.
export CC=clang-19 CXX=clang++-19 CXXFLAGS=-Wno-error=deprecated-declarations
export LDFLAGS="-L$libraries/lib -Wl,-rpath,$libraries/lib"

for version in 2 1.14; do
  hdf5=$build/hdf5-$version
  # This HDF5 1.14 links curl. From 8.21 on that maps 32 MB of ICU, which the tests of memory count.
  fetch "$hdf5" "hdf5=$version.*=nompi*" 'libcurl<8.21'
  cmake --preset release -B "$build" -U '*HDF5*' \
    -DNXA_BUILD_TESTS=ON -DNXA_WERROR=ON -DCMAKE_PREFIX_PATH="$libraries" -DHDF5_ROOT="$hdf5" \
    -DHDF5_USE_STATIC_LIBRARIES=OFF "$@"
  cmake --build "$build"
  ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error
  NXA=$build/app/nxa build/venv/bin/pytest --numprocesses "$(nproc)"
done
