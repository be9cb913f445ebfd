"""Splitting a data set so that no group, and no duplicate image, is in two splits."""

import logging
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from irinspect.datasets.config import SPLITS, Split
from irinspect.datasets.dataset import Dataset, load_dataset
from irinspect.datasets.formats import parse_label_format
from irinspect.datasets.labels import Sample
from irinspect.datasets.output import require_empty_directory
from irinspect.datasets.rewrite import read_single_source_config, write_dataset
from irinspect.runtime.errors import FileError, InputError

log = logging.getLogger("irinspect")
_ATTEMPT_COUNT = 300
_REASSIGNED_SPLITS: tuple[Split, ...] = ("train", "val")


def split(
    data: str | PathLike[str],
    out: str | PathLike[str],
    *,
    val: float = 0.2,
    test: float = 0.0,
    seed: int = 0,
    to: str = "voc",
) -> Path:
    """Assign the groups of `train` and `val` to new splits. An existing `test` split is unchanged.

    Args:
        data: The data config. Groups come from its table or, without one, from subdirectories.
        out: A new or empty directory, outside the data set's image and label directories.
        val: The target fraction of labelled images in `val`.
        test: The target fraction in `test`.
        seed: The random seed.
        to: The label format: `voc`, `yolo` or `coco`.

    Returns:
        The path of the new data config, which refers to the original images.

    Raises:
        InputError: An argument is out of range, the data set has errors or too few groups, or `out` cannot be used.
    """
    label_format = parse_label_format(to)
    if not (val >= 0 and test >= 0 and 0 < val + test < 1):
        raise InputError(f"--val and --test must be fractions with a sum between 0 and 1, got {val:g} and {test:g}.")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, got {seed}.")
    require_empty_directory(Path(out))
    config = read_single_source_config(data)
    if test and config.test:
        raise FileError(data, "already has a test split, which is never reassigned; omit --test.")
    dataset = load_dataset(config)
    dataset.leaks.clear()  # the new splits remove them
    dataset.require_valid()
    samples_by_path = {sample.path: sample for name in _REASSIGNED_SPLITS for sample in dataset.samples.get(name, ())}
    unlabelled_paths = (path for name in _REASSIGNED_SPLITS for path in dataset.unlabelled.get(name, ()))
    image_paths = list(dict.fromkeys([*samples_by_path, *unlabelled_paths]))
    group_ids = _compute_group_ids(dataset, image_paths)
    counts = np.zeros((group_ids.max(initial=-1) + 1, 1 + len(dataset.names)))
    for sample, group_id in zip(samples_by_path.values(), group_ids, strict=False):
        counts[group_id] += [1, *np.bincount(sample.classes[~sample.difficult], minlength=len(dataset.names))]
    fractions = np.array([1 - val - test, val, test])
    if (group_count := np.count_nonzero(counts[:, 0])) < np.count_nonzero(fractions):
        raise FileError(data, f"has {group_count} labelled groups, too few to keep each within one split.")
    split_indices = assign_groups(counts, fractions, seed)

    samples: dict[Split, list[Sample]] = {"train": [], "val": [], "test": dataset.samples.get("test", [])}
    unlabelled: dict[Split, list[Path]] = {"train": [], "val": [], "test": dataset.unlabelled.get("test", [])}
    for image_path, group_id in zip(image_paths, group_ids, strict=True):
        if image_path in samples_by_path:
            samples[SPLITS[split_indices[group_id]]].append(samples_by_path[image_path])
        else:
            unlabelled[SPLITS[split_indices[group_id]]].append(image_path)
    return write_dataset(Path(out), dataset, label_format, samples, unlabelled)


def assign_groups(counts: NDArray, fractions: NDArray, seed: int) -> NDArray[np.intp]:
    """Return the split index of each group: of many random assignments, the nearest to `fractions`.

    Args:
        counts: For each group, its number of labelled images and then of boxes in each class.
        fractions: The target fraction of each split, in images and in every class.
        seed: The random seed.
    """
    rng, used_splits = np.random.default_rng(seed), np.flatnonzero(fractions)
    weights = counts[:, counts.any(axis=0)] / counts.sum(axis=0)[counts.any(axis=0)]
    labelled_groups = np.flatnonzero(counts[:, 0])

    def draw_assignment() -> tuple[float, NDArray[np.intp]]:
        order = rng.permutation(labelled_groups)
        midpoints = weights[order, 0].cumsum() - weights[order, 0] / 2
        split_indices = np.zeros(len(counts), np.intp)
        split_indices[order] = used_splits[np.searchsorted(fractions[used_splits].cumsum()[:-1], midpoints)]
        if not set(used_splits) <= set(split_indices[order].tolist()):
            split_indices[order[-len(used_splits) :]] = used_splits
        errors = np.array([(split_indices == index) @ weights / fractions[index] - 1 for index in used_splits]) ** 2
        return errors[:, 0].sum() + errors.mean(axis=1).sum(), split_indices

    return min((draw_assignment() for _ in range(_ATTEMPT_COUNT)), key=lambda attempt: attempt[0])[1]


def _compute_group_ids(dataset: Dataset, image_paths: list[Path]) -> NDArray[np.intp]:
    """Return an id for each of `image_paths`, which is equal for images of one group and for duplicate images."""
    keys: list[object]
    if dataset.config.groups:
        if missing_paths := [path for path in image_paths if path not in dataset.groups]:
            cause = f"gives no group for {len(missing_paths)} images, such as {missing_paths[0].name}."
            raise FileError(dataset.config.resolve_path(dataset.config.groups.table), cause)
        keys = [dataset.groups[path] for path in image_paths]
    else:
        keys = [dataset.groups.get(path, path) for path in image_paths]
        if len(set(keys)) == 1 or set(keys) == set(image_paths):
            log.warning(
                "With no `groups` table or subdirectories, images are split one by one; similar ones inflate scores."
            )
            keys = list(image_paths)
    first_indices: dict[object, int] = {}
    edges = [
        (index, first_indices.setdefault(key, index))
        for index, (path, group) in enumerate(zip(image_paths, keys, strict=True))
        for key in (group, dataset.digests.get(path, path))
    ]
    graph = coo_array((np.ones(len(edges)), np.array(edges, int).reshape(-1, 2).T), shape=(len(image_paths),) * 2)
    return connected_components(graph, directed=False)[1]
