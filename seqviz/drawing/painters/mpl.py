"""A Scene in matplotlib. Lines and text are filled shapes too, so all scales with the axes."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, AffineDeltaTransform, Bbox, TransformedBbox
from PIL import Image

from ..scene import Cell, Label, Link, Raster, Scene
from .glyphs import outline
from .palette import Palette, paint_of, shades
from .shapes import CORNER, HATCH_WIDTH, MARGIN, UNDERLINE_WIDTH, Segment, hatching, underline

SCALE = 2  # PNG pixels to a scene pixel
_DPI, _BAND = 100 * SCALE, 128
Shape = tuple[Path, float, float, str]  # outline, x, y, colour
Region = tuple[slice, slice]


def pixel_size(scene: Scene) -> tuple[int, int]:
    width, height = _size(scene)
    return width * SCALE, height * SCALE


def png(scene: Scene, palette: Palette) -> bytes:
    width, height = pixel_size(scene)
    renderer = RendererAgg(width, height, _DPI)
    pixels = np.asarray(renderer.buffer_rgba())
    background = bytes.fromhex(palette.background[1:])
    pixels.view(np.uint32)[:] = np.frombuffer(background + b"\xff", np.uint32)
    once, copies = _without_repeats(scene)
    for raster in _rasters(scene):
        _paste(pixels, raster, palette)
    _figure(once, palette, only_shapes=True).draw(renderer)
    for source, target in copies:
        pixels[target] = pixels[source]
    file = io.BytesIO()
    _indexed(pixels, background).save(file, "png", dpi=(_DPI, _DPI), compress_level=3)
    return file.getvalue()


def pdf(scene: Scene, palette: Palette) -> bytes:
    file = io.BytesIO()
    _figure(scene, palette).savefig(file, format="pdf", dpi=_DPI, facecolor=palette.background)
    return file.getvalue()


def plot(scene: Scene, palette: Palette, ax: Any) -> Any:
    width, height = _size(scene)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(width / 100, height / 100)).add_axes((0, 0, 1, 1))
    elif not hasattr(ax, "transData"):
        raise TypeError(
            f"ax is a {type(ax).__name__}, but it must be one matplotlib Axes.\n"
            "Pass the ax of `fig, ax = plt.subplots()`, or one entry of an array of them."
        )
    for artist in _artists(scene, palette, ax.transData):
        ax.add_artist(artist)
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()
    return ax


def _rasters(scene: Scene) -> Iterator[Raster]:
    """Each at its place on the page."""
    for block in scene.blocks:
        for item in block.items:
            if isinstance(item, Raster):
                yield item._replace(x=block.x + item.x + MARGIN, y=block.y + item.y + MARGIN)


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


def _without_repeats(scene: Scene) -> tuple[Scene, list[tuple[Region, Region]]]:
    """Copying the pixels of a cell is far cheaper than drawing one just like it."""
    drawn: dict[tuple, Region] = {}
    blocks, copies = [], []
    for block in scene.blocks:
        kept = []
        for item in block.items:
            if isinstance(item, Cell) and item.face.text:  # bars have none, and may overlap
                x, y = (block.x + item.x + MARGIN) * SCALE, (block.y + item.y + MARGIN) * SCALE
                rows, columns = int(item.height * SCALE) + 1, int(item.width * SCALE) + 1
                region = np.s_[int(y) : int(y) + rows, int(x) : int(x) + columns]
                face = item.face._replace(token=None, time=None)
                look = (x % 1, y % 1, item.width, item.height, face)
                if drawn.setdefault(look, region) is not region:
                    copies.append((drawn[look], region))
                    continue
            kept.append(item)
        blocks.append(block._replace(items=tuple(kept)))
    return replace(scene, blocks=tuple(blocks)), copies


def _size(scene: Scene) -> tuple[int, int]:
    return math.ceil(scene.width) + 2 * MARGIN, math.ceil(scene.height) + 2 * MARGIN


def _figure(scene: Scene, palette: Palette, *, only_shapes: bool = False) -> Figure:
    width, height = _size(scene)
    figure = Figure((width / 100, height / 100), _DPI, frameon=False)
    figure.set_layout_engine("none")
    to_inches = Affine2D().translate(0, -height).scale(0.01, -0.01)
    for artist in _artists(scene, palette, to_inches + figure.dpi_scale_trans, only_shapes):
        figure.add_artist(artist)
    return figure


def _artists(
    scene: Scene, palette: Palette, transform: Any, only_shapes: bool = False
) -> Iterator[Artist]:
    if not only_shapes:
        page = Path.unit_rectangle().transformed(Affine2D().scale(*_size(scene)))
        yield _filled([(page, 0, 0, palette.background)], transform)
        for raster in _rasters(scene):
            box = TransformedBbox(Bbox.from_bounds(*raster[:4]), transform)
            image = BboxImage(box, interpolation="nearest", origin="upper")
            image.set(data=shades(raster, palette), zorder=1)
            yield image
    shapes: list[Shape] = []
    for block in scene.blocks:
        for item in block.items:
            if not isinstance(item, Raster):
                shapes += _shapes(item, block.x + MARGIN, block.y + MARGIN, palette)
    if shapes:
        yield _filled(shapes, transform)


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
        points = np.array(item.points)
        if item.curved:
            t = np.linspace(0, 1, 33)[:, None]
            points = (
                np.hstack([math.comb(3, n) * t**n * (1 - t) ** (3 - n) for n in range(4)]) @ points
            )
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
    if paint.fill is None:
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
    left, right, top, bottom = inset, width - inset, inset, height - inset
    r = min(CORNER + 1 - inset, (right - left) / 2, (bottom - top) / 2)
    corners = [
        *((left, top + r), (left, top), (left + r, top)),
        *((right - r, top), (right, top), (right, top + r)),
        *((right, bottom - r), (right, bottom), (right - r, bottom)),
        *((left + r, bottom), (left, bottom), (left, bottom - r)),
    ]
    codes = [Path.LINETO, Path.CURVE3, Path.CURVE3] * 4
    return Path([*corners, corners[0]], [Path.MOVETO, *codes[1:], Path.CLOSEPOLY])


def _frame(width: float, height: float, thickness: float) -> Path:
    """Square, as the image that it goes round is."""
    corners = [(0, 0), (width, 0), (width, height), (0, height)]
    return _stroke(pairwise([*corners, corners[0]]), thickness, overlap=1)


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
