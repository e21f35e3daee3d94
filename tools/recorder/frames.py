"""A frame as a small file. It is a script, since a page at `file://` can load nothing else."""

from __future__ import annotations

import base64
import gzip
import hashlib
import io
import json
import re
from pathlib import Path
from typing import Any

from PIL import Image

FOLDER = "frames"  # beside the page that plays them
_FIGURE = re.compile(r'(?<=<img src="data:image/)png;base64,([^"]+)')


def save(content: Any, folder: Path) -> str:
    """The name under which player.js finds this content. Equal frames share one file."""
    text = json.dumps(content, ensure_ascii=False).encode()
    name = hashlib.sha256(text).hexdigest()[:12]
    packed = base64.b64encode(gzip.compress(text, mtime=0)).decode()
    (folder / FOLDER).mkdir(parents=True, exist_ok=True)
    (folder / FOLDER / f"{name}.js").write_text(f'seqvizFrame("{name}","{packed}")\n')
    return name


def load(name: str, folder: Path) -> Any:
    packed = (folder / FOLDER / f"{name}.js").read_text().split('"')[3]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def with_small_figures(html: str) -> str:
    """The same HTML, with each matplotlib figure in few colours, which makes it far smaller."""
    return _FIGURE.sub(lambda figure: f"webp;base64,{_as_webp(figure[1])}", html)


def _as_webp(png: str) -> str:
    image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    few = image.quantize(128, Image.Quantize.FASTOCTREE)
    few.putpalette([255 if level > 252 else level for level in few.getpalette()])  # white paper
    file = io.BytesIO()
    few.save(file, "webp", lossless=True, method=1, quality=25)
    return base64.b64encode(file.getvalue()).decode()
