"""The mapping of an imported model's class names to ours, and the task that follows from them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from irinspect.detection.spec import Task
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.settings import normalise_name

_NAMES_BY_TASK: dict[Task, tuple[str, ...]] = {
    "equipment": ("arrester", "breaker", "transformer", "insulator"),
    "personnel": ("person", "helmet", "glove", "operatingbar", "powerchecker", "badge"),
}


def map_class_names(
    source_names: Sequence[str], class_map: Mapping[str, str | None], path: Path
) -> tuple[tuple[str, ...], tuple[int | None, ...]]:
    """Apply `class_map`. Names are compared by `normalise_name`, and classes with equal names are merged.

    Args:
        source_names: The class names in the export.
        class_map: The new name for each source name; None or an empty name removes the class.
        path: The export, for error messages.

    Returns:
        The model's class names, and for each source class its index in them, or None.

    Raises:
        FileError: A key of `class_map` is not a class, or no class is left.
    """
    source_keys = set(map(normalise_name, source_names))
    if unknown_names := [name for name in class_map if normalise_name(name) not in source_keys]:
        raise FileError(path, f"has no class {unknown_names[0]!r} (--map); its classes are {', '.join(source_names)}.")
    targets = {normalise_name(source): target or "" for source, target in class_map.items()}
    target_names = [" ".join(targets.get(normalise_name(name), name).split()) for name in source_names]
    if invalid_names := [name for name in target_names if not name.isprintable()]:
        raise FileError(path, f"the class name {invalid_names[0]!r} has a control character; rename it with --map.")
    # Rule packs match labels exactly, so our classes get our spelling.
    spellings = {name: name for names in _NAMES_BY_TASK.values() for name in names}
    target_names = [name and spellings.setdefault(normalise_name(name), name) for name in target_names]
    class_ids = {name: index for index, name in enumerate(dict.fromkeys(filter(None, target_names)))}
    if not class_ids:
        raise FileError(path, "class_map (--map) removes all of its classes.")
    return tuple(class_ids), tuple(map(class_ids.get, target_names))


def resolve_task(task: str | None, names: Sequence[str], path: Path) -> Task:
    """Return `task` or, if it is None, the only task that has a class among `names`.

    Raises:
        InputError: `task` is unknown, or it is None and the classes of the export `path` fit both tasks or neither.
    """
    for known_task in _NAMES_BY_TASK:
        if task is not None and normalise_name(task) == known_task:
            return known_task
    if task is not None:
        raise InputError(f"task (--task) must be equipment or personnel, got {task!r}.")
    tasks = [known_task for known_task, task_names in _NAMES_BY_TASK.items() if set(task_names) & set(names)]
    if len(tasks) != 1:
        raise FileError(
            path,
            f"its classes ({', '.join(names)}) fit {'both tasks' if tasks else 'neither task'}; give --task equipment "
            "or --task personnel, or rename classes with --map THEIRS=OURS.",
        )
    return tasks[0]
