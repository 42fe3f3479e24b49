#!/usr/bin/env bash
# Usage: scripts/make-venv.sh [FOLDER REQUIREMENTS]
# Makes a Python environment, by default the tests' one, unless it already meets the requirements.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${1:-build/venv}
requirements=${2:-tests/requirements.txt}

# The copy is made last, so an interrupted installation starts again.
cmp --silent "$requirements" "$folder/requirements.txt" && exit 0
echo "Making $folder from $requirements" >&2
python3 -m venv --clear "$folder"
"$folder/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
cp "$requirements" "$folder/requirements.txt"
