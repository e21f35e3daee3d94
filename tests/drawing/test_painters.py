import base64
import io
import xml.etree.ElementTree as xml

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import seqviz as sv
from seqviz.drawing.fonts import FONTS, text_width
from seqviz.drawing.painters import glyphs, mpl, svg
from seqviz.drawing.painters.palette import paint_of, palette_for
from seqviz.drawing.painters.shapes import MARGIN
from seqviz.drawing.scene import Cell, CellFace, Raster
from tests.pictures import AWKWARD, pixels_of, placed, tokens

WORDS = ["to", "model", "a", "pads"]
SVG = "{http://www.w3.org/2000/svg}"
pytestmark = pytest.mark.filterwarnings("error")


def png_of(picture):
    return base64.b64decode(picture._repr_mimebundle_()[0]["image/png"])


def colour_at(image, x, y):
    return np.array(
        image.getpixel((round((x + MARGIN) * mpl.SCALE), round((y + MARGIN) * mpl.SCALE)))
    )


def test_a_notebook_gets_an_opaque_png_at_half_size_and_text():
    data, metadata = sv.show(WORDS)._repr_mimebundle_()
    image = Image.open(io.BytesIO(png_of(sv.show(WORDS))))
    assert set(data) == {"image/png", "text/plain"}
    assert image.width == 2 * metadata["image/png"]["width"]
    assert image.info["dpi"] == pytest.approx((200, 200), abs=0.1)
    assert image.convert("RGBA").getextrema()[3] == (255, 255)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_each_cell_is_painted_where_the_scene_puts_it(theme):
    picture = sv.show(WORDS * 2, view="packed", theme=theme, step=1)
    image = Image.open(io.BytesIO(png_of(picture))).convert("RGB")
    for cell in (cell for cell in placed(picture, Cell) if not cell.face.padding):
        fill = list(bytes.fromhex(paint_of(cell.face, palette_for(theme)).fill[1:]))
        assert abs(colour_at(image, cell.x + 6, cell.y + 6) - fill).max() < 7
        middle = [colour_at(image, cell.x + x / 2, cell.y + 16) for x in range(18, 40)]
        assert abs(np.array(middle) - fill).max() > 80, "no letter"


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_padding_and_nothing_else_is_hatched(theme):
    picture = sv.show([[" ", " ", " "], [" "]], view="padded", theme=theme)
    image, root = pixels_of(picture), xml.fromstring(svg.paint(picture._scene, picture._palette))
    stripes = []
    for cell in placed(picture, Cell):
        line = image[
            int(2 * cell.y) + 9, int(2 * cell.x) + 8 : int(2 * (cell.x + cell.width)) - 8, 0
        ]
        stripes.append(np.count_nonzero(np.diff(abs(line - np.median(line)) > 12)) >= 4)
    assert stripes == [False, False, False, True, False, True]  # column by column
    hatched = [g.find(f"{SVG}text").text for g in root.iter(f"{SVG}g") if g.findall(f"{SVG}path")]
    assert hatched == ["0", "0"]


def test_an_overview_is_the_right_way_up_and_small():
    lengths = np.linspace(2048, 1, 4096).astype(int)
    picture = sv.show(np.broadcast_to(np.int8(1), (4096, 2048)), lengths)
    image = Image.open(io.BytesIO(png_of(picture))).convert("RGB")
    for raster, real_at in zip(placed(picture, Raster), (0.1, 0.9), strict=True):
        red = [
            colour_at(image, raster.x + 200, raster.y + y * raster.height)[0]
            for y in (real_at, 1 - real_at)
        ]
        assert red[0] < 30 < 200 < red[1]
    assert len(png_of(picture)) < 150_000


@pytest.mark.parametrize("batch", [AWKWARD, [[1] * n for n in range(100)], [[], []]])
def test_every_format_saves(batch, tmp_path):
    picture = sv.show(batch, view="packed")
    starts = {"png": b"\x89PNG", "PDF": b"%PDF", "svg": b"<svg", "html": b"<!doctype"}
    for suffix, start in starts.items():
        picture.save(tmp_path / f"x.{suffix}")
        assert (tmp_path / f"x.{suffix}").read_bytes().startswith(start)
    with pytest.raises(ValueError, match=r"\.png, \.svg, \.pdf or \.html"):
        picture.save(tmp_path / "x.jpg")
    assert not (tmp_path / "x.jpg").exists()


def test_text_in_svg_stays_text_and_copies_share_a_group(tmp_path):
    picture = sv.show({'"><script>': AWKWARD}, view="packed")
    picture.save(tmp_path / "x.svg")
    root = xml.parse(tmp_path / "x.svg").getroot()
    tags = {element.tag.removeprefix(SVG) for element in root.iter()}
    assert tags == {"svg", "style", "rect", "text", "path", "g", "title"}
    groups = root.findall(f"{SVG}g[@class='sv-token']")
    drawn = [[text.text for text in group.iter(f"{SVG}text")] for group in groups]
    assert drawn == [[text] * 3 for text in tokens(picture).values()]


@pytest.mark.parametrize("style", FONTS)
def test_outlines_keep_to_the_measured_width(style):
    for text in ["WWW mm", "il", "$x$ $語$", "\\frac{", "…␣✓×•→", "🚀", *AWKWARD[3][:2]]:
        extent = glyphs.outline(text, style, "start").vertices[:, 0].max()
        assert 3 < extent < text_width(text, style) + 2, text


def test_plot_draws_into_the_users_axes_whatever_their_settings():
    with matplotlib.rc_context(
        {"text.usetex": True, "figure.autolayout": True, "image.origin": "lower"}
    ):
        styled = png_of(sv.show([["q$", "Z"]]))
    assert styled == png_of(sv.show([["q$", "Z"]]))
    figure = Figure()
    ours, theirs = figure.subplots(1, 2)
    assert sv.show(WORDS).plot(ours) is ours
    figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")
    assert ours.has_data() and not theirs.has_data()
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        sv.show(WORDS).plot(figure)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_has_enough_contrast(theme):
    def luminance(colour):
        rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
        return np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92) @ (
            0.2126,
            0.7152,
            0.0722,
        )

    palette = palette_for(theme)
    faces = [CellFace("", row, faded=faded) for row in range(7) for faded in (True, False)]
    faces += [CellFace("", level=level) for level in [*np.linspace(-1, 1, 49), np.nan]]
    paints = [paint_of(face, palette) for face in [*faces, CellFace("", padding=True)]]
    pairs = [(paint.text, paint.fill) for paint in paints]
    pairs += [
        (palette.colour(ink), palette.background) for ink in ("muted", "fault", "warn", "good")
    ]
    for pair in pairs:
        low, high = sorted(map(luminance, pair))
        assert (high + 0.05) / (low + 0.05) >= 4.5, pair
