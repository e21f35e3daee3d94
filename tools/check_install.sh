#!/bin/sh
# Install as a user would and run the course outside the checkout: sh tools/check_install.sh wheel|git
set -eu
checkout=$(pwd -P)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
cd "$work"

"${PYTHON:-python3}" -m venv env
cp "$checkout/constraints.txt" .
install() { env/bin/python -m pip install --quiet --constraint constraints.txt "$@"; }
url() { env/bin/python -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$1"; }

case $1 in
wheel)
    env/bin/python -m pip wheel --quiet --no-deps "$checkout"
    source=$(url "$work"/*.whl)
    ;;
git)
    # The pip that comes with Python 3.11 refuses a git URL with no host.
    source=$(url "$checkout" | sed 's|^file://|git+file://localhost|')
    ;;
esac

echo "Installing $source with no framework"
install "seqviz-lessons @ $source"
env/bin/python - <<'PYTHON'
from importlib.util import find_spec

import seqviz as sv

assert not any(find_spec(name) for name in ("torch", "tensorflow", "jupyterlab"))
rows = [[1, 2], [3, 4, 5, 6], [7, 8, 9]]
assert sv.describe(rows).batch_sizes.tolist() == [3, 3, 2, 1]
picture = sv.show(rows, view="packed")
for suffix in ("png", "svg", "pdf", "html"):
    picture.save(f"batch.{suffix}")
sv.explore(rows)
print(picture)
PYTHON
env/bin/seqviz lessons lessons --no-launch
[ "$(ls lessons)" = "$(git -C "$checkout" ls-files notebooks | sed 's|notebooks/||')" ]

echo "Adding the frameworks and JupyterLab"
install "seqviz-lessons[course] @ $source" nbval
env/bin/python -m pytest --nbval --nbval-current-env lessons
