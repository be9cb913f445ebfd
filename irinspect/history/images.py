"""The JPEG files of a history: single frames, and pairs that are aligned and on one temperature scale."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.history.grid_store import Alignment, GridStore, compute_digest
from irinspect.history.model import Comparison
from irinspect.history.records import FrameEntry
from irinspect.inspection.previews import compute_scale_range, render_thermogram
from irinspect.runtime.executors import map_with_prefetch
from irinspect.storage.output_directory import OutputDirectory

IMAGE_DIRECTORY = "images"
_MARKER_RADIUS_FRACTION = 0.045


class View(NamedTuple):
    """A pixel of a frame, with its temperature and the caption of its image."""

    frame: FrameEntry
    x: float
    y: float
    max_c: float
    caption: str = ""


class _Image(NamedTuple):
    grid_id: str
    scale_range_c: tuple[float, float] | None
    marker: tuple[float, float] | None
    warp: tuple[tuple[float, ...], tuple[int, int]] | None = None
    """The affine matrix, and the size of the result."""


class _Layout(NamedTuple):
    scale_range_c: tuple[float, float]
    warp: tuple[tuple[float, ...], tuple[int, int]] | None


class ImageSet:
    """Collects the images that a history refers to. A name depends on the content, so a file is rendered once."""

    def __init__(self, store: GridStore) -> None:
        self._store = store
        self._images: dict[str, _Image] = {}

    def add_frame(self, frame: FrameEntry, marker: tuple[float, float] | None = None) -> str:
        """Return the name of an image of `frame`, with a ring around the pixel `marker`."""
        return self._add_image(_Image(frame.grid_id or "", None, marker))

    def add_comparison(
        self, then: View, now: View, alignment: Alignment | None, is_inverse: bool = False
    ) -> Comparison:
        """Return the images of `then` and `now`.

        Args:
            then: The earlier view. It is warped to the view of `now`.
            now: The later view.
            alignment: The registration of `then` with `now`; None if they do not register.
            is_inverse: Whether `alignment` is that of `now` with `then` instead.
        """
        then_id, now_id = then.frame.grid_id or "", now.frame.grid_id or ""
        call = then_id, now_id, alignment, is_inverse, then[1:3], max(then.max_c, now.max_c)
        [(scale_range_c, warp)] = self._store.compute_results(_lay_out_comparison, [call])
        then_name = self._add_image(_Image(then_id, scale_range_c, now[1:3] if warp else then[1:3], warp))
        now_name = self._add_image(_Image(now_id, scale_range_c, now[1:3]))
        return Comparison(then_name, now_name, then.caption, now.caption, *scale_range_c, warp is not None)

    def write_files(self, directory: OutputDirectory) -> None:
        """Write the images that `directory` lacks."""
        names = [name for name in self._images if not (directory.path / name).exists()]
        for name, jpeg_bytes in zip(names, map_with_prefetch(self._render_image, names), strict=True):
            directory.write_bytes(name, jpeg_bytes)

    def delete_other_files(self, directory: OutputDirectory) -> None:
        """Delete the images of earlier updates that nothing refers to."""
        directory.delete_files(
            name for name in directory.list_files(f"{IMAGE_DIRECTORY}/*.jpg") if name not in self._images
        )

    def _add_image(self, image: _Image) -> str:
        self._images[name := f"{IMAGE_DIRECTORY}/{compute_digest(repr(image).encode())}.jpg"] = image
        return name

    def _render_image(self, name: str) -> bytes:
        grid_id, scale_range_c, marker, warp = self._images[name]
        celsius: NDArray = self._store.load_grid(grid_id).copy()
        min_c, max_c = scale_range_c or compute_scale_range(celsius, float(np.nanmax(celsius)) if marker else None)
        if warp:
            celsius = cv2.warpAffine(celsius, np.reshape(warp[0], (2, 3)), warp[1], borderValue=(np.nan,))
        if marker:  # a ring in the colours of both ends of the scale shows on any background
            centre, radius_px = (
                (round(marker[0]), round(marker[1])),
                round(_MARKER_RADIUS_FRACTION * max(celsius.shape)),
            )
            for value_c, thickness in ((min_c, 3), (max_c, 1)):
                cv2.circle(celsius, centre, radius_px, (value_c,), thickness * max(radius_px // 16, 1))
        return render_thermogram(celsius, min_c, max_c)


def _lay_out_comparison(
    store: GridStore,
    then_id: str,
    now_id: str,
    alignment: Alignment | None,
    is_inverse: bool,
    then_point: tuple[float, float],
    max_c: float,
) -> _Layout:
    lows, highs = zip(
        *(compute_scale_range(store.load_grid(grid_id), max_c) for grid_id in (then_id, now_id)), strict=True
    )
    if alignment is None:
        return _Layout((min(lows), max(highs)), None)
    if is_inverse:
        registration = store.load_registration(now_id, then_id, alignment).invert()
    else:
        registration = store.load_registration(then_id, now_id, alignment)
    matrix = registration.native_matrix.copy()
    matrix[:, 2] += np.subtract(registration.map_point(*then_point), matrix @ (*then_point, 1))  # corrects for parallax
    size = registration.target.width, registration.target.height
    return _Layout((min(lows), max(highs)), (tuple(matrix.ravel().tolist()), size))
