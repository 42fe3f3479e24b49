#!/usr/bin/env bash
# Usage: tests/gpu.sh pack    where the tests were built: gathers all that they need in build/gpu
#        tests/gpu.sh         on a machine with a GPU, to which that folder and this file were copied
# Runs the conformance suite on every device, then measures transfers against the bus and kernels
# against a copy within the device. It installs nothing.
set -euo pipefail
cd "$(dirname "$0")/.."
kit=$PWD/build/gpu

if [[ ${1-} == pack ]]; then
  rm -rf "$kit"
  mkdir -p "$kit/lib"
  cp build/tests/unit/unit_device build/app/nxa "$kit"
  # The C library belongs to its machine, as does the GPU's driver.
  { ldd "$kit/unit_device" && ldd "$kit/nxa"; } |
    awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }' | sort -u |
    xargs cp -L -t "$kit/lib"
  strip "$kit/unit_device" "$kit/nxa"
  # NVRTC is not part of the driver, so the other machine may lack it. It takes over 100 MiB.
  if cd "${CUDA_HOME:-/usr/local/cuda}/lib64" 2>/dev/null; then
    XZ_OPT=-1 tar --dereference -cJf "$kit/nvrtc.tar.xz" libnvrtc.so.?? libnvrtc-builtins.so.??.?
  fi
  du -sh "$kit"
  exit
fi

if [[ ! -d $kit ]]; then
  echo "there is no build/gpu: build the tests, then run tests/gpu.sh pack" >&2
  exit 2
fi
if [[ -f $kit/nvrtc.tar.xz ]]; then tar -xf "$kit/nvrtc.tar.xz" -C "$kit/lib"; fi
export LD_LIBRARY_PATH=$kit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
"$kit/nxa" devices
"$kit/nxa" run -q 'ones(1) | to(gpu) | x + 1' >/dev/null
"$kit/unit_device" '~[cuda]~[.]'
"$kit/unit_device" '[speed]'
