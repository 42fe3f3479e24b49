#!/usr/bin/env bash
# Usage: tests/bench/run.sh [OPTION...]     (--help lists them)
#        tests/bench/run.sh --cluster [OPTION...]
# Times nxa beside Python libraries. $NXA names another binary than a fresh build, and
# $NXA_BENCH_PYTHON another Python than that of build/bench-venv.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

"$root/scripts/install-packages.sh" bench
[[ -n ${NXA:-} ]] || "$root/build.sh" >&2
[[ -n ${NXA_BENCH_PYTHON:-} ]] ||
  "$root/scripts/make-venv.sh" build/bench-venv tests/bench/requirements.txt

script=bench.py
if [[ ${1-} == --cluster ]]; then
  script=cluster.py
  shift
  "$root/scripts/from-conda.sh" "$root/build/seaweedfs" seaweedfs
fi

export PYTHONPATH=$root/tests/remote
export NXA=${NXA:-$root/build/app/nxa}
exec "${NXA_BENCH_PYTHON:-$root/build/bench-venv/bin/python}" "$root/tests/bench/$script" "$@"
