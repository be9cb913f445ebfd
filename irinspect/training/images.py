"""Training images: the frames and preprocessing of inference, with ultralytics' mosaic and warps."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from ultralytics.data.augment import Mosaic, RandomFlip, RandomHSV, RandomPerspective
from ultralytics.utils.instance import Instances

from irinspect.datasets.labels import Sample
from irinspect.datasets.weather import apply_weather, list_weather_conditions
from irinspect.detection.boxes import compute_areas
from irinspect.detection.preprocess import preprocess_image, select_input_shape
from irinspect.detection.spec import Preprocessing
from irinspect.frames.read import read_as_stored
from irinspect.networks.targets import IGNORED, OBJECT, Targets
from irinspect.runtime.executors import map_with_prefetch
from irinspect.training.photometric import simulate_other_camera, vary_contrast
from irinspect.training.recipe import Augmentation, Recipe

_MAX_CACHE_BYTES = 2 * 2**30
_MAX_WEATHER_IMAGES = 4000


class PreprocessedImages:
    """The preprocessed image of each sample, cached in memory up to a size limit."""

    def __init__(self, samples: Sequence[Sample], settings: Preprocessing) -> None:
        self.samples, self.settings = samples, settings
        self._cached: list[NDArray[np.uint8]] = []
        total_bytes = 0
        for image in map_with_prefetch(self._read_image, samples):
            if (total_bytes := total_bytes + image.nbytes) > _MAX_CACHE_BYTES:
                break
            self._cached.append(image)

    def __getitem__(self, index: int) -> NDArray[np.uint8]:
        return self._cached[index] if index < len(self._cached) else self._read_image(self.samples[index])

    def _read_image(self, sample: Sample) -> NDArray[np.uint8]:
        return preprocess_image(read_as_stored(sample.path).pixels, self.settings)


class TrainingImages(torch.utils.data.Dataset):
    """Augmented images, each with its (class, role) rows and its boxes."""

    cache = "ram"  # makes Mosaic draw from all images instead of the last few read

    def __init__(self, images: PreprocessedImages, recipe: Recipe) -> None:
        self.images, self.samples, self.recipe = images, images.samples, recipe
        samples, size, settings = images.samples, recipe.preprocessing.size, recipe.augmentation
        self._sample_indices = np.repeat(np.arange(len(samples)), [sample.repeats for sample in samples]).tolist()
        self._weather_images: dict[int, tuple[Sample, NDArray[np.uint8]]] = {}
        shapes = np.array([(sample.height, sample.width) for sample in samples])
        # Training at the frames' median shape instead of a square saves a quarter of the work on 4:3 cameras.
        median_shape = np.median(shapes * size / shapes.max(axis=1, keepdims=True), axis=0)
        self.shape = select_input_shape(*(round(side * size / median_shape.max()) for side in median_shape))
        self._mosaic = RandomMosaic(self, size, settings)
        self._warp = RandomWarp(settings, self.shape)
        self._flip = RandomFlip(settings.flip)
        self._colour = RandomHSV(settings.colour / 10, settings.colour, 0)  # leaves a grey image as it is

    def __len__(self) -> int:
        return len(self._sample_indices)

    def start_epoch(self, epoch: int, epoch_count: int) -> None:
        """Apply the mosaic schedule, and simulate the weather of this epoch."""
        settings = self.recipe.augmentation
        is_mosaic_disabled = epoch >= epoch_count - int(epoch_count * settings.plain_finish)
        self._mosaic.p = 0 if is_mosaic_disabled else settings.mosaic
        # Weather works on the temperatures, which is too slow to repeat for each of a mosaic's four images.
        weather_count = min(round(settings.weather * len(self)), _MAX_WEATHER_IMAGES)
        jobs = [(index, random.getrandbits(32)) for index in random.sample(range(len(self)), weather_count)]
        self._weather_images = dict(map_with_prefetch(self._simulate_weather, jobs))

    def _simulate_weather(self, job: tuple[int, int]) -> tuple[int, tuple[Sample, NDArray[np.uint8]]]:
        index, seed = job
        sample, is_thermal = self.samples[self._sample_indices[index]], self.recipe.task == "equipment"
        condition = random.Random(seed).choice(list_weather_conditions(is_thermal))
        pixels, sample = apply_weather(read_as_stored(sample.path).pixels, sample, condition, is_thermal, [seed])
        return index, (sample, preprocess_image(pixels, self.recipe.preprocessing))

    def get_image_and_label(self, index: int) -> dict[str, Any]:
        """Return one image in the form that ultralytics' transforms take. `cls` holds each box's class and role."""
        sample_index = self._sample_indices[index]
        sample, image = self._weather_images.get(index) or (self.samples[sample_index], self.images[sample_index])
        full_image_boxes = np.tile([0, 0, 1, 1], (len(sample.unlabelled), 1))
        fractions = np.vstack([sample.boxes / ((sample.width, sample.height) * 2), full_image_boxes]).astype(np.float32)
        labels = [*zip(sample.classes, np.where(sample.difficult, IGNORED, OBJECT), strict=True)]
        labels += [(class_id, IGNORED) for class_id in sample.unlabelled]
        return {
            "img": vary_contrast(image, self.recipe.augmentation.contrast),
            "cls": np.array(labels, np.int64).reshape(-1, 2),
            "instances": Instances(fractions, np.zeros((0, 1000, 2), np.float32), bbox_format="xyxy"),
            "im_file": sample.path,
            "ori_shape": (sample.height, sample.width),
        }

    def __getitem__(self, index: int) -> tuple[NDArray, NDArray, NDArray]:
        item = self._flip(self._colour(self._warp(self._mosaic(self.get_image_and_label(index)))))
        item["instances"].convert_bbox("xyxy")
        return (
            simulate_other_camera(item["img"], self.recipe.augmentation.other_cameras),
            item["cls"],
            item["instances"].bboxes,
        )

    @staticmethod
    def collate_items(items: Sequence[tuple[NDArray, NDArray, NDArray]]) -> dict[str, torch.Tensor]:
        """Return the batch of `items`: `img` and the fields of `Targets`."""
        images, labels, boxes = zip(*items, strict=True)
        classes, roles = np.concatenate(labels).T
        image_indices = np.repeat(np.arange(len(items)), [len(image_boxes) for image_boxes in boxes])
        fields = image_indices, classes, np.concatenate(boxes).astype(np.float32), roles
        return {"img": stack_images(images)} | dict(zip(Targets._fields, map(torch.from_numpy, fields), strict=True))


class RandomMosaic(Mosaic):
    """ultralytics' mosaic. An object that the canvas truncates below `least_visible` becomes an ignore region."""

    def __init__(self, images: TrainingImages, size: int, settings: Augmentation) -> None:
        super().__init__(images, size, settings.mosaic)
        self._min_visible_fraction = settings.least_visible

    def _cat_labels(self, mosaic_labels: list[dict[str, Any]]) -> dict[str, Any]:
        for tile in mosaic_labels:
            boxes = tile["instances"].bboxes
            is_truncated = compute_areas(boxes.clip(0, 2 * self.imgsz)) < self._min_visible_fraction * compute_areas(
                boxes
            )
            tile["cls"][is_truncated, 1] = IGNORED
        return super()._cat_labels(mosaic_labels)


class RandomWarp(RandomPerspective):
    """ultralytics' warp with a change of aspect ratio. An object below `least_visible` becomes an ignore region."""

    def __init__(self, settings: Augmentation, shape: tuple[int, int]) -> None:
        super().__init__(settings.degrees, settings.translate, settings.scale, size=shape[::-1])
        self._settings = settings

    def get_params(self, labels: dict[str, Any]) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(labels)
        if self._settings.stretch:
            width_gain = (1 + self._settings.stretch) ** random.uniform(-0.5, 0.5)
            gains, centre = np.array([width_gain, 1 / width_gain]), np.array(params["size"]) / 2
            params["M"][:2] *= gains[:, None]
            params["M"][:2, 2] += centre * (1 - gains)
        return params

    def apply_instances(self, labels: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        self._roles = labels["cls"][:, 1]
        return super().apply_instances(labels, params)

    def box_candidates(self, box1: NDArray, box2: NDArray, area_thr: float) -> NDArray[np.bool_]:
        original_areas, visible_areas = ((box[2:] - box[:2]).prod(axis=0) for box in (box1, box2))
        self._roles[(self._roles == OBJECT) & (visible_areas < self._settings.least_visible * original_areas)] = IGNORED
        return super().box_candidates(box1, box2, area_thr=area_thr) | ((self._roles != OBJECT) & (visible_areas > 0))


def stack_images(images: Sequence[NDArray[np.uint8]]) -> torch.Tensor:
    """Return `images` as one (B, C, H, W) tensor in the channels-last memory format."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)
