#!/usr/bin/env bash
# Usage: tests/pytorch/run.sh [PYTEST_OPTION...]
# Tests nxa against PyTorch itself, whose smallest build micromamba takes from conda-forge. $NXA
# names another binary than build/app/nxa, and $NXA_TORCH_PYTHON a Python that has the packages.
set -euo pipefail
cd "$(dirname "$0")/../.."
peers=$PWD/build/pytorch
packages=(python=3.12 'pytorch=*=cpu_generic*' numpy pytest safetensors)

# The note is made last, so an interrupted installation starts again.
if [[ -z ${NXA_TORCH_PYTHON:-} && $(cat "$peers/packages" 2>/dev/null) != "${packages[*]}" ]]; then
  echo "Making $peers" >&2
  rm -rf "$peers"
  micromamba create --yes --quiet --no-pyc --override-channels -c conda-forge --prefix "$peers" \
    "${packages[@]}"
  echo "${packages[*]}" >"$peers/packages"
fi

export NXA=${NXA:-$PWD/build/app/nxa}
exec "${NXA_TORCH_PYTHON:-$peers/bin/python}" -m pytest --noconftest tests/pytorch "$@"
