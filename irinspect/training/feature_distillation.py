"""The student network, the loss and the training images of feature distillation."""

import hashlib
import math
import random
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from irinspect.detection.model_file import ModelFile
from irinspect.detection.preprocess import preprocess_image
from irinspect.detection.spec import STRIDE
from irinspect.detection.torch_backend import load_network
from irinspect.frames.read import read_as_stored
from irinspect.networks.anchor_head import STRIDES
from irinspect.networks.anchored import AnchoredNetwork
from irinspect.networks.network import Network
from irinspect.runtime.errors import FileError
from irinspect.runtime.executors import map_with_prefetch
from irinspect.training.images import stack_images
from irinspect.training.photometric import vary_contrast
from irinspect.training.recipe import Recipe
from irinspect.training.trainer import Batch, LossFunction

_CROPS_PER_IMAGE = 4
_EXTRA_FRACTION = 0.2
_MAX_IMAGES = 10_000


def build_student(teacher_file: ModelFile, recipe: Recipe, device: str) -> tuple[Network, LossFunction]:
    """Return a network with the backbone of `recipe` and the teacher's neck and head, and its loss on `device`."""
    teacher, student = load_network(teacher_file), recipe.build_network(len(teacher_file.spec.names))
    if not (isinstance(teacher, AnchoredNetwork) and isinstance(student, AnchoredNetwork)):
        raise FileError(teacher_file.path, "or the recipe has no anchor head, which distillation requires.")
    try:
        student.neck.load_state_dict(teacher.neck.state_dict())
        student.head.load_state_dict(teacher.head.state_dict())
    except RuntimeError:
        raise FileError(teacher_file.path, "has another `width` or `depth` than the recipe; omit them.") from None
    fused_teacher = teacher.fuse_for_inference().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def compute_losses(network: Network, batch: Batch) -> dict[str, torch.Tensor]:
        features = network.backbone(network.scale_images(batch["img"]))
        levels = zip(STRIDES, features, fused_teacher.extract_features(batch["img"]), strict=True)
        return {f"stride_{stride}": functional.mse_loss(actual, target) for stride, actual, target in levels}

    return student, compute_losses


class RandomCrops:
    """Randomly scaled, rotated and flipped squares of half the input size of `recipe`."""

    def __init__(self, image_paths: list[Path], extra_paths: list[Path], recipe: Recipe) -> None:
        def read_image(path: Path) -> NDArray[np.uint8]:
            return preprocess_image(read_as_stored(path).pixels, recipe.preprocessing)

        self._images, self._extra_images = (
            list(map_with_prefetch(read_image, paths[:: max(math.ceil(len(paths) / _MAX_IMAGES), 1)]))
            for paths in (image_paths, extra_paths)
        )
        self._augmentation = recipe.augmentation
        self._crop_size = max(recipe.preprocessing.size // (2 * STRIDE), 2) * STRIDE

    def __len__(self) -> int:
        return _CROPS_PER_IMAGE * len(self._images)

    def __getitem__(self, index: int) -> NDArray[np.uint8]:
        settings, size = self._augmentation, self._crop_size
        use_extra = self._extra_images and random.random() < _EXTRA_FRACTION
        image = random.choice(self._extra_images) if use_extra else self._images[index % len(self._images)]
        centre = [random.uniform(0.15, 0.85) * side for side in image.shape[1::-1]]
        angle = random.uniform(-settings.degrees, settings.degrees)
        matrix = cv2.getRotationMatrix2D(centre, angle, 1 + random.uniform(-settings.scale, settings.scale))
        matrix[:, 2] += size / 2 - np.array(centre)
        crop = cv2.warpAffine(image, matrix, (size, size), borderMode=cv2.BORDER_REFLECT)
        crop = vary_contrast(crop.reshape(size, size, -1).astype(np.uint8), settings.contrast)
        return crop[:, ::-1] if random.random() < settings.flip else crop

    def start_epoch(self, epoch: int, epoch_count: int) -> None:
        """Do nothing: the augmentation has no schedule."""

    @staticmethod
    def collate_items(items: Sequence[NDArray[np.uint8]]) -> Batch:
        """Return the batch of the crops `items`."""
        return {"img": stack_images(items)}

    def compute_digest(self) -> str:
        """Return the SHA-256 of the preprocessed images."""
        digest = hashlib.sha256()
        for image in (*self._images, *self._extra_images):
            digest.update(image.data)
        return digest.hexdigest()
