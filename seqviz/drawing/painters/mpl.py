"""A Scene in matplotlib. Lines and text are filled shapes too, so all scales with the axes."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.bezier import BezierSegment
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, AffineDeltaTransform, Bbox, TransformedBbox
from PIL import Image

from ..scene import Cell, Label, Link, Raster, Scene
from .glyphs import outline
from .palette import Palette, paint_of, shades
from .shapes import (
    CORNER,
    HATCH_WIDTH,
    UNDERLINE_WIDTH,
    Placed,
    Segment,
    hatching,
    page_size,
    placed,
    underline,
)

SCALE = 2  # PNG pixels to a scene pixel
_DPI, _BAND = 100 * SCALE, 128
_ALONG = np.linspace(0, 1, 33)  # the places at which a curve is sampled
Shape = tuple[Path, float, float, str]  # outline, x, y, colour
Region = tuple[slice, slice]


def pixel_size(scene: Scene) -> tuple[int, int]:
    width, height = page_size(scene)
    return width * SCALE, height * SCALE


def png(scene: Scene, palette: Palette) -> bytes:
    width, height = pixel_size(scene)
    renderer = RendererAgg(width, height, _DPI)
    pixels = np.asarray(renderer.buffer_rgba())
    background = bytes.fromhex(palette.background[1:])
    pixels.view(np.uint32)[:] = np.frombuffer(background + b"\xff", np.uint32)
    for raster in _rasters(scene):
        _paste(pixels, raster, palette)
    once, copies = _without_repeats(scene)
    shapes = _drawn(once, palette, Affine2D().scale(SCALE, -SCALE).translate(0, height))
    shapes.set_figure(Figure())  # it asks one for the resolution
    shapes.draw(renderer)
    for source, target in copies:
        pixels[target] = pixels[source]
    file = io.BytesIO()
    _indexed(pixels, background).save(file, "png", dpi=(_DPI, _DPI), compress_level=3)
    return file.getvalue()


def pdf(scene: Scene, palette: Palette) -> bytes:
    file = io.BytesIO()
    figure = Figure(_inches(scene), frameon=False)
    figure.set_layout_engine("none")
    plot(scene, palette, figure.add_axes((0, 0, 1, 1)))
    figure.savefig(file, format="pdf", dpi=_DPI, facecolor=palette.background)
    return file.getvalue()


def plot(scene: Scene, palette: Palette, ax: Any) -> Any:
    width, height = page_size(scene)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=_inches(scene)).add_axes((0, 0, 1, 1))
    elif not hasattr(ax, "transData"):
        raise TypeError(
            f"ax is a {type(ax).__name__}, but it must be one matplotlib Axes.\n"
            "Pass the ax of `fig, ax = plt.subplots()`, or one entry of an array of them."
        )
    page = Path.unit_rectangle().transformed(Affine2D().scale(width, height))
    ax.add_artist(_filled([(page, 0, 0, palette.background)], ax.transData))
    for raster in _rasters(scene):
        box = TransformedBbox(Bbox.from_bounds(*raster[:4]), ax.transData)
        image = BboxImage(box, interpolation="nearest", origin="upper")
        image.set(data=shades(raster, palette), zorder=1)
        ax.add_artist(image)
    ax.add_artist(_drawn(placed(scene), palette, ax.transData))
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()
    return ax


def _rasters(scene: Scene) -> Iterator[Raster]:
    """Each at its place on the page."""
    for item, x, y in placed(scene):
        if isinstance(item, Raster):
            yield item._replace(x=x + item.x, y=y + item.y)


def _paste(pixels: np.ndarray, raster: Raster, palette: Palette) -> None:
    """matplotlib would resample it in floats, which takes several times the memory."""
    x, y, width, height = (round(n * SCALE) for n in raster[:4])
    image = Image.fromarray(shades(raster, palette))
    scaled = np.asarray(image.resize((max(width, 1), max(height, 1)), Image.Resampling.NEAREST))
    np.copyto(
        pixels[y : y + len(scaled), x : x + scaled.shape[1]], scaled, where=scaled[..., 3:] > 0
    )


def _rgb(pixels: np.ndarray) -> Image.Image:
    return Image.frombytes("RGB", pixels.shape[1::-1], np.ascontiguousarray(pixels), "raw", "RGBX")


def _indexed(pixels: np.ndarray, background: bytes) -> Image.Image:
    """With 256 colours a file is a sixth of the size, and several times faster to encode."""
    sample = _rgb(pixels.view(np.uint32)[1::3, 1::3])
    chosen = sample.quantize(192, Image.Quantize.FASTOCTREE)
    # The octree merges pale fills, so the commonest colours are added as they are.
    commonest = sorted(sample.getcolors(1 << 16) or [], reverse=True)[:64]
    chosen.putpalette(
        [*np.ravel([rgb for _, rgb in commonest]), *(chosen.getpalette() or [])[:576]]
    )
    # A band at a time, into the part of the buffer that is done with: a copy would double the peak.
    height, width = pixels.shape[:2]
    indices = pixels.reshape(-1, width)[:height]
    for top in range(0, height, _BAND):
        band = _rgb(pixels[top : top + _BAND]).quantize(palette=chosen, dither=Image.Dither.NONE)
        indices[top : top + _BAND] = band
    indexed, colours = Image.fromarray(indices), chosen.getpalette() or []
    corner = 3 * int(indices[0, 0])
    colours[corner : corner + 3] = background  # Pillow matches colours only to six bits
    indexed.putpalette(colours)
    return indexed


def _without_repeats(scene: Scene) -> tuple[list[Placed], list[tuple[Region, Region]]]:
    """Copying the pixels of a cell is far cheaper than drawing one just like it."""
    drawn: dict[tuple, Region] = {}
    kept, copies = [], []
    for item, x, y in placed(scene):
        if isinstance(item, Cell) and item.face.text:  # bars have none, and may overlap
            left, top = (x + item.x) * SCALE, (y + item.y) * SCALE
            rows, columns = int(item.height * SCALE) + 1, int(item.width * SCALE) + 1
            region = np.s_[int(top) : int(top) + rows, int(left) : int(left) + columns]
            face = item.face._replace(token=None, time=None)
            look = (left % 1, top % 1, item.width, item.height, face)
            if drawn.setdefault(look, region) is not region:
                copies.append((drawn[look], region))
                continue
        kept.append((item, x, y))
    return kept, copies


def _inches(scene: Scene) -> tuple[float, float]:
    width, height = page_size(scene)
    return width / 100, height / 100


def _drawn(items: Iterable[Placed], palette: Palette, transform: Any) -> PathCollection:
    """All but the images."""
    shapes: list[Shape] = []
    for item, x, y in items:
        if not isinstance(item, Raster):
            shapes += _shapes(item, x, y, palette)
    return _filled(shapes, transform)


def _filled(shapes: list[Shape], transform: Any) -> PathCollection:
    paths, xs, ys, colours = zip(*shapes, strict=True)
    rgb = np.frombuffer(bytes.fromhex("".join(colours).replace("#", "")), np.uint8).reshape(-1, 3)
    return PathCollection(
        paths,
        offsets=np.column_stack([xs, ys]),
        offset_transform=transform,
        transform=AffineDeltaTransform(transform),
        facecolors=rgb / 255,
        edgecolors="none",
        linewidths=0,
        antialiaseds=True,
        snap=False,
    )


def _shapes(item: Cell | Label | Link, x: float, y: float, palette: Palette) -> Iterator[Shape]:
    if isinstance(item, Link):
        points = BezierSegment(item.points)(_ALONG) if item.curved else np.array(item.points)
        yield _stroke(pairwise(points.tolist()), item.width), x, y, palette.colour(item.ink)
        return
    x, y = x + item.x, y + item.y
    if isinstance(item, Label):
        if item.text:
            text = outline(item.text, item.style, item.anchor)
            text = text.transformed(Affine2D().rotate_deg(-90)) if item.turned else text
            yield text, x, y, palette.colour(item.ink)
        return
    if item.face.pointed:
        return
    paint = paint_of(item.face, palette)
    size = item.width, item.height
    if item.face.clear:
        yield _frame(*size, paint.edge_width), x, y, paint.edge
    else:
        yield _box(*size, 0), x, y, paint.edge
        if min(size) > 2 * paint.edge_width:
            yield _box(*size, paint.edge_width), x, y, paint.fill
    if item.face.padding:
        yield _hatching(*size, paint.edge_width), x, y, paint.hatching
    if item.face.underlined:
        yield _stroke([underline(*size)], UNDERLINE_WIDTH), x, y, paint.edge
    if item.face.text:
        text = outline(item.face.text, "cell", "middle")
        yield text, x + item.width / 2, y + item.height / 2, paint.text


@lru_cache(maxsize=256)
def _box(width: float, height: float, inset: float) -> Path:
    width, height = width - 2 * inset, height - 2 * inset
    radius = min(CORNER + 1 - inset, width / 2, height / 2)
    return BoxStyle.Round(pad=0, rounding_size=radius)(inset, inset, width, height, 1)


def _frame(width: float, height: float, thickness: float) -> Path:
    """Square, as the image that it goes round is."""
    corners = (0, 0), (width, 0), (width, height), (0, height), (0, 0)
    return _stroke(pairwise(corners), thickness, overlap=1)


@lru_cache(maxsize=256)
def _hatching(width: float, height: float, edge: float) -> Path:
    return _stroke(hatching(width, height, edge), HATCH_WIDTH)


def _stroke(segments: Iterable[Segment], width: float, overlap: float = 0.5) -> Path:
    """Each segment as a rectangle, a little too long so that they join."""
    start, end = (np.array(list(segments), float).reshape(-1, 2, 2) @ (1, 1j)).T
    along = np.exp(1j * np.angle(end - start)) * width / 2
    start, end, across = start - along * overlap, end + along * overlap, along * 1j
    corners = np.stack([start + across, end + across, end - across, start - across], axis=1)
    return Path.make_compound_path_from_polys(np.stack([corners.real, corners.imag], axis=2))
