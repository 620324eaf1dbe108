#!/bin/sh
# Usage: make-venv.sh FOLDER [REQUIREMENTS]
# Makes a Python environment with the packages of requirements.txt, unless the folder already is one.
set -eu
requirements=${2:-$(dirname "$0")/requirements.txt}
cmp -s "$requirements" "$1/requirements.txt" && exit 0

echo "Installing the Python packages of $requirements into $1"
python3 -m venv "$1"
"$1/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements"
cat "$requirements" >"$1/requirements.txt"
