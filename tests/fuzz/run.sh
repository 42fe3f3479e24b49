#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh SECONDS [TARGET...]
# Builds the preset `fuzz`, and fuzzes each target, by default all, for that long. An input that
# fails is kept in tests/fuzz/findings/, where ctest replays it: give it a name, and commit it.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:?give the seconds for each target}
shift
build="build-fuzz"

scripts/install-packages.sh build test clang
scripts/make-venv.sh
cmake --preset fuzz
cmake --build $build --target fuzz nxa_app
PYTHONPATH=tests/interop build/venv/bin/python tests/fuzz/seeds.py $build/app/nxa $build/corpus

corpora=("$build"/corpus/*)
(($# > 0)) || set -- "${corpora[@]##*/}"
export LSAN_OPTIONS=suppressions=tests/leaks.supp:print_suppressions=0
failed=0
for target; do
  findings=tests/fuzz/findings/$target
  mkdir -p "$findings"
  NXA_FUZZ_TARGET=$target $build/tests/fuzz/fuzz "$build/corpus/$target" "$findings" \
    -max_total_time="$seconds" -max_len=4096 -timeout=20 -artifact_prefix="$findings/" \
    2>"$build/$target.log" || failed=1
  rmdir --ignore-fail-on-non-empty "$findings"
  echo "$target: $(tail -n 1 "$build/$target.log") ($build/$target.log)"
done
exit $failed
