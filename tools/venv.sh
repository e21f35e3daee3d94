#!/bin/sh
# Build a virtual environment unless it is up to date: sh tools/venv.sh DIR PIP_ARGUMENT...
set -eu
trap 'exit 130' INT
dir=$1
shift
python=${PYTHON:-python3}
here=$(pwd -P)
pins=$(cat pyproject.toml constraints.txt | cksum)
pip() { "$dir/bin/python" -m pip "$@"; }

# An install that was cut short can leave half a package, and a moved environment stale paths.
usable() {
    [ ! -e "$dir/unfinished" ] &&
        [ "$(cat "$dir/built-in" 2>/dev/null || echo "$here")" = "$here" ] &&
        "$dir/bin/python" -c 'import pip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

versions() { pip index versions --only-binary=:all: --retries=0 "$1" 2>/dev/null; }
has_wheel() {
    pin=$(sed -n "s/^$1==//p" constraints.txt | tr -d '\r')
    versions "$1" | grep -Eq "[ ]$pin([+,]|\$)"
}

# pip reports a pinned framework that has no wheel as a conflict between requirements.
explain_failure() {
    if ! versions tqdm >/dev/null; then # it has a wheel for every system
        echo "pip reaches no package index. Check the connection, and run this again."
        return
    fi
    lacks=
    for package in numpy torch tensorflow; do
        has_wheel $package || lacks="$lacks${lacks:+ or }$package $pin"
    done
    [ -n "$lacks" ] || return 0
    echo "There is no wheel of $lacks for $("$dir/bin/python" --version) on $(uname -sm)."
    case $lacks in
    numpy* | *" or "*) echo "The lessons can still be read: notebooks/ holds them with their outputs." ;;
    tensorflow*) echo "For the PyTorch lessons alone: make lab EXTRAS=torch,transformers" ;;
    torch*) echo "For the TensorFlow lesson alone: make lab EXTRAS=tensorflow" ;;
    esac
    echo "Python 3.11 to 3.14 has them all, on Linux and on macOS 14 or later on Arm."
    echo "To choose one: make lab PYTHON=python3.11"
    if $updating; then echo "Remove $dir first."; fi
}

if usable; then
    # The dev extra holds all the others.
    case $(cat "$dir/built-from" 2>/dev/null) in "$* $pins" | "-e .[dev] $pins") exit 0 ;; esac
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
# Where these have no wheel, pip would compile them for many minutes and then fail on a framework.
if ! pip install --only-binary=numpy,matplotlib,pillow --constraint constraints.txt "$@"; then
    # pip undoes a failed update, so being offline does not cost a working environment.
    if $updating; then rm "$dir/unfinished"; fi
    { echo && explain_failure; } >&2
    exit 1
fi
echo "$here" >"$dir/built-in"
echo "$* $pins" >"$dir/built-from"
rm "$dir/unfinished"
