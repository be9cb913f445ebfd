"""A model's specification: everything but its weights. Training and inference share it, so they cannot disagree."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from irinspect.runtime.settings import Settings

Task = Literal["equipment", "personnel"]
Precision = Literal["int8", "bfloat16", "float32"]
OutputLayout = Literal["candidates", "objectness", "detections"]
Fraction = Annotated[float, Field(ge=0, le=1)]
STRIDE = 32
MAX_IMPORTED_BATCH_SIZE = 64
FEATURE_TENSOR_PREFIX = "features_"
"""With an index, names each of the backbone's feature maps in the exported graph."""
PARENT_KEYS = ("started_from", "distilled_from")
"""The provenance keys that hold the provenance of an earlier model."""


class Preprocessing(Settings):
    """How a frame becomes the network's input."""

    size: int = Field(384, ge=2 * STRIDE, le=4096, multiple_of=STRIDE)
    """The long side of the network's input."""
    channels: Literal["grey", "rgb"] = "grey"
    """`grey` has its contrast normalised by `window` and CLAHE, for thermograms; `rgb` is for photos."""
    gamma: float = Field(1.0, ge=0.1, le=10)
    window: tuple[Fraction, Fraction] = (0.005, 0.999)
    """The quantiles of a frame that become black and white."""
    clahe_limit: float = Field(4.0, gt=0)
    clahe_tiles: int = Field(4, ge=1, le=64)

    @property
    def channel_count(self) -> int:
        return 3 if self.channels == "rgb" else 1


class CentredLetterbox(Settings):
    """A frame is scaled bilinearly to fit `height` and `width`, and padded equally on opposite sides."""

    height: int = Field(ge=STRIDE, le=4096)
    width: int = Field(ge=STRIDE, le=4096)
    stride: int | None = Field(None, ge=1)
    """For a graph with dynamic shapes, the padding is reduced modulo this."""
    min_area: int = Field(0, ge=0)
    """The padding is not reduced if the input would have fewer pixels than this."""


class ImportedGraph(Settings):
    """The input and output of a graph that ultralytics exported. Its input is RGB or grey, divided by 255."""

    letterbox: CentredLetterbox
    palette: str = "grey"
    """The palette in which a temperature grid is drawn, between the quantiles `Preprocessing.window`."""
    channel_count: Literal[1, 3] = 3
    batch_size: int = Field(1, ge=1, le=MAX_IMPORTED_BATCH_SIZE)
    output_layout: OutputLayout
    """`candidates` is (B, 4 + classes, N) and `objectness` (B, N, 5 + classes), both with a box's centre and size
    first. `detections` is (B, N, 6): x1, y1, x2, y2, score and class."""
    class_ids: tuple[Annotated[int, Field(ge=0)] | None, ...] = Field(min_length=1)
    """For each class of the graph, its index in `ModelSpec.names`, or None if it is not detected."""

    @field_validator("palette")
    @classmethod
    def _validate_palette(cls, palette: str) -> str:
        from irinspect.detection.palettes import PALETTES  # imports OpenCV

        if palette not in PALETTES:
            raise ValueError(f"expected one of {', '.join(PALETTES)}, got {palette!r}")
        return palette


class ModelSpec(Settings):
    """The header of a model file."""

    task: Task
    names: tuple[str, ...] = Field(min_length=1)
    auxiliary_names: tuple[str, ...] = ()
    """Further classes, whose scores follow those of `names` in the network's output. They are not detected."""
    preprocessing: Preprocessing
    architecture: dict[str, Any]
    """Checked by `irinspect.networks` when the weights are loaded into torch; the exported graph does not need it."""
    thresholds: tuple[Fraction, ...]
    """The default confidence threshold of each class."""
    nms_iou: Fraction = 0.5
    precisions: tuple[Precision, ...] = ("float32",)
    """The precisions that preserve its validation accuracy, fastest first."""
    imported: ImportedGraph | None = None
    """For a model from `irinspect import`, which has a graph and no torch weights."""
    provenance: dict[str, Any] = Field(default_factory=dict)
    """Data, recipe, seed and accuracy, and the same for the model that this one started from."""

    @property
    def recalls(self) -> dict[str, float]:
        """The validation recall at the default thresholds, for each class that had validation boxes."""
        return {name: scores["recall"] for name, scores in self.provenance.get("validation", {}).items()}

    def include_auxiliary_classes(self, threshold: float) -> Self:
        """Return a copy with which a `Detector` also detects the auxiliary classes, from the score `threshold`."""
        thresholds = self.thresholds + (threshold,) * len(self.auxiliary_names)
        names = self.names + self.auxiliary_names
        return self.model_copy(update={"names": names, "thresholds": thresholds, "auxiliary_names": ()})

    def list_lineage(self) -> list[dict[str, Any]]:
        """Return the provenance of this model and of each of its ancestors."""
        return flatten_provenance(self.provenance)

    @model_validator(mode="after")
    def _validate_threshold_count(self) -> Self:
        if len(self.thresholds) != len(self.names):
            raise ValueError(
                f"expected one threshold for each of {len(self.names)} classes, got {len(self.thresholds)}"
            )
        return self

    @model_validator(mode="after")
    def _validate_class_ids(self) -> Self:
        if self.imported and set(self.imported.class_ids) - {None} != set(range(len(self.names))):
            raise ValueError(f"imported.class_ids must have each index of the {len(self.names)} names, and no other")
        return self


def flatten_provenance(provenance: dict[str, Any]) -> list[dict[str, Any]]:
    """Return `provenance` and that of each ancestor model nested in it."""
    stages = [provenance]
    for stage in stages:
        stages += [stage[key] for key in PARENT_KEYS if stage.get(key)]
    return stages
