#!/usr/bin/env bash
# Builds nxa, then shows it at work on sample data in a temporary folder.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/build.sh"

PATH=$root/build/app:$PATH
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

bold='' cyan='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then bold=$'\e[1m' cyan=$'\e[36m' plain=$'\e[0m'; fi

say() { printf '\n%s# %s%s\n' "$bold" "$1" "$plain"; }
try() { printf '%s$ %s%s\n' "$cyan" "$1" "$plain" && eval "$1"; }

say "A pipeline is stages joined by |. Without -o, the result is printed."
try "nxa run 'arange(12) | reshape(3, 4) | x * x'"

say "Sample data: a compressed HDF5 grid, and a 256 MiB npy file."
try "nxa run 'arange(24000, dtype=f32) | reshape(120, 200)
    | 280 + 15 * sin(x % 200 / 20) * cos(x // 200 / 25)' \\
    -o run.h5:/grid/temp --compress gzip --chunks 30,50 --attr units=K"
try "nxa run 'arange(8192 * 8192, dtype=f32) | reshape(8192, -1) | sin' -o big.npy"
try "nxa info run.h5 big.npy"

say "Slice, transpose and convert. Only the chunks that the slice touches are read."
try "nxa run 'x[::2, 10:20] | permute(1, 0) | cast(bf16)' run.h5:/grid/temp -o out.npy"
try "nxa show out.npy -e 'x[:4, :6]'"

say "Standardise 256 MiB within 64 MiB of memory, and add the result to the HDF5 file."
try "nxa run '(x - mean(x, 0)) / std(x, 0)' big.npy --memory 64M -o run.h5:/grid/z"
try "nxa info run.h5"
try "nxa run 'std' run.h5:/grid/z"

say "Summarise, draw and compare, without leaving the terminal."
try "nxa stats run.h5"
try "nxa plot run.h5:/grid/temp"
try "nxa run 'cast(f16)' run.h5:/grid/temp -o half.npy"
try "nxa diff half.npy run.h5:/grid/temp --rtol 1e-3"

say "See which stages are free, and what a run would cost."
try "nxa explain 'transpose | reshape(-1)' --shape 3,4"

say "Mistakes are caught before anything is read or written."
try "nxa run 'x[::2] | sqr | sum(0)' big.npy -o never.npy" 2>&1 || (($? == 2))

say "The command is $root/build/app/nxa. Next, try 'nxa help' and 'nxa help operations'."
