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

say "Made-up data: a climate file, two checkpoints and a Zarr store."
"$root/samples/make_data.sh"
try "nxa info era5.nc"

say "Monthly means of a region. A pipeline is stages joined by |."
try "nxa run 'sel(lat=35:70) | mean(time, every=month)' era5.nc -o monthly.nc"
try "nxa plot monthly.nc -e 'mean(lat, lon)'"

say "The average of two checkpoints, as a model's folder in bfloat16."
try "nxa run 'mean(0) | cast(bf16)' --stack step-1000/ step-2000/ --kind float -o soup/"
try "nxa stats soup"

say "Maps, rechunked for reading time series."
try "nxa convert maps.zarr series.zarr --chunks time=-1,lat=10,lon=10"
try "nxa diff maps.zarr series.zarr"

say "See which stages are free, and what a run would cost."
try "nxa explain 'transpose | reshape(-1)' --shape 3,4"

say "Mistakes are caught before anything is read or written."
try "nxa run 'x - 273.15 | mean(tiem)' era5.nc -o never.nc" 2>&1 || (($? == 2))

say "The command is $root/build/app/nxa. Next, read man/nxa-tutorial.7.md, or try 'nxa help'."
