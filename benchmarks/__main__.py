"""Each target beside its baseline, measured in one run: python -m benchmarks [AREA ...]"""

import sys
from importlib import import_module
from pathlib import Path

from .measure import missed

files = Path(__file__).parent.glob("[a-z]*.py")
areas = [*sorted({file.stem for file in files} - {"measure", "growth"}), "growth"]

print("| Work | seqviz | Baseline | Result | Target | |\n|---|---|---|---|---|---|")
for area in sys.argv[1:] or areas:
    import_module(f"benchmarks.{area}").main()
sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
