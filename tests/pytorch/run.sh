#!/usr/bin/env bash
# Usage: tests/pytorch/run.sh [PYTEST_OPTION...]
# Tests nxa against PyTorch itself, whose smallest build micromamba takes from conda-forge. $NXA
# names another binary than build/app/nxa, and $NXA_TORCH_PYTHON a Python that has the packages.
set -euo pipefail
cd "$(dirname "$0")/../.."
peers=$PWD/build/pytorch
[[ -n ${NXA_TORCH_PYTHON:-} ]] ||
  scripts/from-conda.sh "$peers" python=3.12 'pytorch=*=cpu_generic*' numpy pytest safetensors

export NXA=${NXA:-$PWD/build/app/nxa}
exec "${NXA_TORCH_PYTHON:-$peers/bin/python}" -m pytest --noconftest tests/pytorch "$@"
