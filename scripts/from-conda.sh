#!/usr/bin/env bash
# Usage: scripts/from-conda.sh FOLDER PACKAGE...
# Installs conda-forge's packages in FOLDER with micromamba, unless they are there.
set -euo pipefail
folder=$1
shift

# The note is made last, so an interrupted installation starts again.
[[ $(cat "$folder/packages" 2>/dev/null) != "$*" ]] || exit 0
echo "Making $folder" >&2
rm -rf "$folder"
micromamba create --yes --quiet --no-pyc --override-channels -c conda-forge --prefix "$folder" "$@"
echo "$*" >"$folder/packages"
