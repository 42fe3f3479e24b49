#!/usr/bin/env bash
# Usage: scripts/install-packages.sh GROUP...
# Installs the Debian packages that are missing of each group that packages_of lists.
set -euo pipefail

packages_of() {
  case $1 in
    build)
      echo g++ cmake ninja-build ccache pkg-config
      echo libcli11-dev libfmt-dev libutfcpp-dev nlohmann-json3-dev
      echo libhdf5-dev libzstd-dev libdeflate-dev libisal-dev libxxhash-dev
      echo libblosc-dev liblz4-dev liblzf-dev libsnappy-dev zlib1g-dev
      echo libbz2-dev liblzma-dev libexpat1-dev libtiff-dev
      echo libcurl4-openssl-dev libssl-dev
      echo libhwy-dev libsleef-dev libopenblas0-pthread opencl-c-headers
      echo libpng-dev lowdown
      ;;
    test)
      echo zsh fish man-db dpkg-dev
      echo catch2 cdo file strace time
      packages_of python
      packages_of mpi
      echo pocl-opencl-icd ocl-icd-libopencl1
      ;;
    python) echo python3-dev python3-venv ;;
    mpi) echo openmpi-bin libopenmpi-dev mpich libmpich-dev ;;
    bench) echo cdo hdf5-tools iproute2 nco python3-venv time && packages_of mpi ;;
    clang) echo clang-19 libclang-rt-19-dev llvm-19 ;;
    aarch64) echo g++-aarch64-linux-gnu qemu-user ;;
    lint) echo clang-format-19 clang-tidy-19 shellcheck ;;
    *) echo "$0: there is no group '$1'" >&2 && return 2 ;;
  esac
}

wanted=()
for group in "$@"; do
  names=$(packages_of "$group" | xargs)
  read -ra packages <<<"$names"
  wanted+=("${packages[@]}")
done

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt. nxa needs its equivalents of these Debian packages:" >&2
  echo "  ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null || true)
  [[ " $status" == *" installed "* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

echo "Installing ${missing[*]}" >&2
apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet=2)
((EUID == 0)) || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
