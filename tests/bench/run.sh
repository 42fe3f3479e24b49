#!/usr/bin/env bash
# Usage: tests/bench/run.sh [OPTION...]     (--help lists them)
# Times nxa beside Python libraries. $NXA names another binary than a fresh build, and
# $NXA_BENCH_PYTHON another Python than that of build/bench-venv.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

"$root/scripts/install-packages.sh" bench
[[ -n ${NXA:-} ]] || "$root/build.sh" >&2
[[ -n ${NXA_BENCH_PYTHON:-} ]] ||
  "$root/scripts/make-venv.sh" build/bench-venv tests/bench/requirements.txt

export PYTHONPATH=$root/tests/remote
export NXA=${NXA:-$root/build/app/nxa}
exec "${NXA_BENCH_PYTHON:-$root/build/bench-venv/bin/python}" "$root/tests/bench/bench.py" "$@"
