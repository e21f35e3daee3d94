"""Each target beside its baseline, measured in one run: python -m benchmarks [AREA ...]"""

import subprocess
import sys
from pathlib import Path

# A process for each area: once a framework is loaded, collecting garbage slows everything after it.
_RUN = """
from benchmarks import {area}, measure
{area}.main()
raise SystemExit(f"Missed: {{'; '.join(measure.missed)}}" if measure.missed else 0)
"""

files = Path(__file__).parent.glob("[a-z]*.py")
areas = [*sorted({file.stem for file in files} - {"measure", "growth"}), "growth"]

print("| Work | seqviz | Baseline | Result | Target | |\n|---|---|---|---|---|---|", flush=True)
codes = [
    subprocess.call([sys.executable, "-c", _RUN.format(area=a)]) for a in sys.argv[1:] or areas
]
sys.exit(max(map(abs, codes)))
