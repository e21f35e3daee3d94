#!/bin/sh
# Build a virtual environment unless it is up to date: sh tools/venv.sh DIR PIP_ARGUMENT...
set -eu
trap 'exit 130' INT
dir=$1
shift
python=${PYTHON:-python3}
here=$(pwd -P)
wanted="$* $(cat pyproject.toml constraints.txt | cksum)"

# An install that was cut short can leave half a package, and a moved environment stale paths.
usable() {
    [ ! -e "$dir/unfinished" ] &&
        [ "$(cat "$dir/built-in" 2>/dev/null || echo "$here")" = "$here" ] &&
        "$dir/bin/python" -c 'import pip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

if usable; then
    [ "$(cat "$dir/built-from" 2>/dev/null)" != "$wanted" ] || exit 0
    echo "Updating $dir."
    updating=true
else
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        found=$("$python" --version 2>&1) || found="not found"
        echo "seqviz needs Python 3.11 or later, but $python is $found." >&2
        echo "Install a newer one and name it, as in: make lab PYTHON=python3.12" >&2
        exit 1
    fi
    echo "Building $dir. The first time, this takes a few minutes."
    "$python" -m venv --clear "$dir"
    updating=false
fi

rm -f "$dir/built-from"
touch "$dir/unfinished"
if ! "$dir/bin/python" -m pip install --constraint constraints.txt "$@"; then
    # pip undoes a failed update, so being offline does not cost a working environment.
    if $updating; then rm "$dir/unfinished"; fi
    exit 1
fi
echo "$here" >"$dir/built-in"
echo "$wanted" >"$dir/built-from"
rm "$dir/unfinished"
