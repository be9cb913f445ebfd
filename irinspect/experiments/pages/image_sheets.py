"""Grids of images with boxes, as PNG. They are composed with Pillow, which is many times faster than matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from irinspect.datasets.labels import Sample
from irinspect.detection.detections import Detections
from irinspect.detection.preprocess import preprocess_image
from irinspect.detection.spec import Preprocessing
from irinspect.reporting.figures import PRINT_DPI
from irinspect.reporting.font_coverage import PACKAGED_FONT_PATH
from irinspect.storage.output_directory import OutputDirectory

_CLASS_COLOURS = ("#ff9f1c", "#5fd35f", "#6cb8ff", "#ffff33", "#ff6b6b", "#f781bf", "#c89bf0", "#5fe3d6")
_PANEL_SIZE_PX, _GAP_PX, _TITLE_LINE_HEIGHT_PX = 384, 12, 24
_TITLE_FONT_SIZE_PX, _CAPTION_FONT_SIZE_PX = 20, 14
_SOURCE_SIZE_PX = 1536


class CaptionedBox(NamedTuple):
    """A box in the pixels of its native frame."""

    corners: Sequence[float]
    caption: str
    colour: str
    line_width_px: int = 2


@dataclass(frozen=True)
class Panel:
    """One cell of a sheet."""

    image: Image.Image
    title_lines: Sequence[str]
    region: Sequence[float]
    """The part of the native frame that `image` shows, as x1, y1, x2, y2."""
    boxes: Sequence[CaptionedBox]


def render_frame(pixels: NDArray, region: Sequence[float] | None = None) -> Image.Image:
    """Return the `region` of a frame, or all of it, at the size of a panel. A grey frame's contrast is normalised."""
    height, width = pixels.shape[:2]
    size = _PANEL_SIZE_PX if region is None else min(max(height, width, 64) // 32 * 32, _SOURCE_SIZE_PX)
    settings = Preprocessing(channels="grey" if pixels.ndim == 2 else "rgb", size=size)
    normalised_pixels = preprocess_image(pixels, settings)
    image = Image.fromarray(normalised_pixels[..., 0] if pixels.ndim == 2 else normalised_pixels).convert("RGB")
    fractions = np.divide(region or (0, 0, width, height), (width, height) * 2)
    extent = (fractions[2:] - fractions[:2]) * (width, height)
    panel_size = (extent * _PANEL_SIZE_PX / extent.max()).round().clip(min=1).astype(int).tolist()
    return image.resize(panel_size, Image.Resampling.BICUBIC, tuple((fractions * (image.size * 2)).tolist()))


def build_model_panels(
    title: str, pixels: NDArray, sample: Sample, detections_by_model: dict[str, Detections]
) -> list[Panel]:
    """Return a panel with the labels of one frame, and then one with each model's detections.

    Args:
        title: The first title line of each panel.
        pixels: The frame.
        sample: Its labels, with the class indices of the detections.
        detections_by_model: The detections to draw, by model name.
    """
    image, region = render_frame(pixels), (0, 0, pixels.shape[1], pixels.shape[0])
    class_names = next(iter(detections_by_model.values())).names
    is_scored = ~sample.difficult
    labelled_boxes = _caption_boxes(sample.boxes[is_scored], sample.classes[is_scored], class_names, None)
    panels = [Panel(image, (title, "labels"), region, labelled_boxes)]
    for model_name, detections in detections_by_model.items():
        boxes = _caption_boxes(detections.boxes, detections.classes, class_names, detections.scores)
        panels.append(Panel(image, (title, model_name), region, boxes))
    return panels


def _caption_boxes(
    boxes: NDArray, class_ids: NDArray, class_names: Sequence[str], scores: NDArray | None
) -> list[CaptionedBox]:
    """Colour `boxes` by class. So that captions hide little, only the first of a class is named, and is drawn last."""
    named_boxes: dict[int, CaptionedBox] = {}
    other_boxes = []
    for index, (corners, class_id) in enumerate(zip(boxes.tolist(), class_ids.tolist(), strict=True)):
        score_text = "" if scores is None else f"{scores[index]:.2f}"
        colour = _CLASS_COLOURS[class_id % len(_CLASS_COLOURS)]
        if class_id in named_boxes:
            other_boxes.append(CaptionedBox(corners, score_text, colour))
        else:
            named_boxes[class_id] = CaptionedBox(corners, f"{class_names[class_id]} {score_text}".strip(), colour)
    return [*reversed(other_boxes), *reversed(named_boxes.values())]


def write_image_sheet(directory: OutputDirectory, name: str, rows: Sequence[Sequence[Panel]]) -> None:
    """Write `rows` of panels, none of them empty, as the PNG file `name`."""
    rendered_rows = [list(map(_render_panel, panels)) for panels in rows]
    row_heights = [max(image.height for image in images) + _GAP_PX for images in rendered_rows]
    width = _GAP_PX + max(map(len, rows)) * (_PANEL_SIZE_PX + _GAP_PX)
    sheet, top = Image.new("RGB", (width, _GAP_PX + sum(row_heights)), "white"), _GAP_PX
    for images, row_height in zip(rendered_rows, row_heights, strict=True):
        for column_index, image in enumerate(images):
            sheet.paste(image, (_GAP_PX + column_index * (_PANEL_SIZE_PX + _GAP_PX), top))
        top += row_height
    with directory.write_file(name) as temporary_path:
        sheet.save(temporary_path, "PNG", dpi=(PRINT_DPI, PRINT_DPI), compress_level=1)


def _render_panel(panel: Panel) -> Image.Image:
    image, caption_font = panel.image.copy(), _load_font(_CAPTION_FONT_SIZE_PX)
    draw, (left, top, right, _) = ImageDraw.Draw(image), panel.region
    for corners, caption, colour, line_width_px in panel.boxes:
        scaled_corners = (np.subtract(corners, (left, top) * 2) * image.width / (right - left)).clip(-9, 9999)
        x1, y1, _, _ = scaled_corners.tolist()
        draw.rectangle(scaled_corners.tolist(), outline=colour, width=line_width_px)
        if caption:
            caption_width, caption_height = caption_font.getlength(caption) + 4, _CAPTION_FONT_SIZE_PX + 3
            x, y = max(min(x1, image.width - caption_width), 0), max(y1 - caption_height, 0)
            draw.rectangle((x, y, x + caption_width, y + caption_height), colour)
            draw.text((x + 2, y), caption, "black", caption_font)
    title_height, title_font = len(panel.title_lines) * _TITLE_LINE_HEIGHT_PX + 3, _load_font(_TITLE_FONT_SIZE_PX)
    cell = Image.new("RGB", (_PANEL_SIZE_PX, title_height + image.height), "white")
    cell.paste(image, (0, title_height))
    for line_index, line in enumerate(panel.title_lines):
        line = " ".join(line.split())[-100:]
        while title_font.getlength(line) > _PANEL_SIZE_PX:
            line = f"…{line[2:]}"  # paths differ at their end
        ImageDraw.Draw(cell).text((0, line_index * _TITLE_LINE_HEIGHT_PX), line, "black", title_font)
    return cell


@cache
def _load_font(size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(PACKAGED_FONT_PATH, size_px)
