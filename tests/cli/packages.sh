#!/usr/bin/env bash
# Packs the build, unpacks the .deb and the tarball outside the checkout, and tries each.
set -euo pipefail
build=$(cd "$(dirname "$0")/../../build" && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

cpack --config "$build/CPackConfig.cmake" -B packages >/dev/null
dpkg-deb --field packages/nxa_*.deb Depends | grep -q libsleef
[[ $(dpkg-deb --field packages/nxa_*.deb Depends) != *mpi* ]]
dpkg-deb --extract packages/nxa_*.deb deb
[[ $(deb/usr/bin/nxa run 1 --mpi 2>&1) == *'the package nxa-openmpi'* ]]
dpkg-deb --field packages/nxa-openmpi_*.deb Depends | grep -q libopenmpi
dpkg-deb --extract packages/nxa-openmpi_*.deb deb
mkdir tar && tar -xzf packages/nxa-*.tar.gz -C tar --strip-components=1

try() (
  export PATH=$1/bin:/usr/bin:/bin
  unset MANPATH
  [[ $(command -v nxa) == "$1/bin/nxa" ]]
  nxa run 'arange(12) | reshape(3, 4)' -o run.h5:/grid/temp -O
  nxa run 'x[::2, 1:3] | permute(1, 0) | cast(bf16)' run.h5:/grid/temp -o out.npy -O
  [[ $(nxa run sum out.npy) == 22.0 && $(nxa run sum out.npy --mpi) == 22.0 ]]
  for page in '1 nxa' '7 nxa-pipeline'; do
    read -r section name <<<"$page"
    [[ $(man --where "$section" "$name") == "$1"/* ]]
  done
  [[ $(man nxa) == *'EXIT STATUS'* && $(man nxa-pipeline) == *'window(a; size'* ]]
  nxa completion bash | cmp - "$1/share/bash-completion/completions/nxa"
  nxa completion fish | cmp - "$1/share/fish/vendor_completions.d/nxa.fish"
  nxa completion zsh | cmp - "$1/share/zsh/$2/_nxa"
)
try "$folder/deb/usr" vendor-completions
try "$folder/tar" site-functions
echo "The .deb and the tarball work."
