"""What a survey found normal, and what it did not inspect."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.survey import Survey
from irinspect.thermal.detector_evidence import AMBIGUOUS_LABEL
from irinspect.thermal.qualifiers import Qualifier, format_qualifiers

_SKIPPED_STATUS_TITLES = {"failed": "Could not be read", "no_temperatures": "No temperatures"}


class NormalItem(NamedTuple):
    """A named asset, or else one frame, in which no fault was found.

    Attributes:
        site: The survey sheet's site; empty if it has none.
        bay: The same for the bay.
        asset: The same for the asset.
        files: The frames that show it.
        equipment: The detected equipment, such as `breaker (3), insulator`.
        max_c: The highest temperature in those frames.
        qualifiers: The circumstances that can have hidden a fault.
    """

    site: str
    bay: str
    asset: str
    files: list[str]
    equipment: str
    max_c: float
    qualifiers: str


class UninspectedItem(NamedTuple):
    """Equipment that the user listed, or a file that was not measured."""

    item: str
    status: str = ""
    cause: str = ""


def list_normal_items(survey: Survey) -> list[NormalItem]:
    """Return what was found normal, named assets first. An asset with a fault in any of its frames is left out."""
    faulty_bays: dict[tuple[str, str], set[str]] = defaultdict(set)
    for reviewed in survey.active_findings:
        conditions = reviewed.frame.conditions
        for asset in {reviewed.asset, conditions.asset}:
            site_key, bay_key, asset_key = _fold_names(conditions.site, conditions.bay, asset)
            faulty_bays[site_key, asset_key].add(bay_key)
    assets: dict[tuple[str, ...], list[SurveyFrame]] = defaultdict(list)
    unnamed_frames = []
    for frame in survey.normal_frames:
        site_key, bay_key, asset_key = _fold_names(frame.conditions.site, frame.conditions.bay, frame.conditions.asset)
        bay_keys = faulty_bays.get((site_key, asset_key), set())
        if not asset_key:
            unnamed_frames.append([frame])
        elif not bay_keys or (bay_key and bay_keys.isdisjoint(("", bay_key))):  # an empty bay may be any bay
            assets[site_key, bay_key, asset_key].append(frame)
    return [_build_normal_item(frames) for frames in (*assets.values(), *unnamed_frames)]


def list_uninspected_items(survey: Survey) -> list[UninspectedItem]:
    """Return the user's entries, and then the files that could not be measured. Ignored files are left out."""
    return [UninspectedItem(text, "Stated by the thermographer") for text in survey.details.not_inspected] + [
        UninspectedItem(record.file, title, format_cause(record.file, record.message))
        for status, title in _SKIPPED_STATUS_TITLES.items()
        for record in survey.records
        if record.status == status
    ]


def format_cause(file: str, message: str) -> str:
    """Return the `message` about a skipped `file` without the remedy for the operator, which follows a semicolon."""
    cause = remove_option_sentences(message.removeprefix(f"{file}: ").partition("; ")[0]).rstrip(".")
    return cause and f"{cause[0].upper()}{cause[1:]}."


def remove_option_sentences(message: str) -> str:
    """Return `message` without the sentences that name a command-line option."""
    return " ".join(sentence for sentence in re.split(r"(?<=\.) ", message) if not re.search(r"\B--\w", sentence))


def list_labels(frame: SurveyFrame) -> list[str]:
    """Return the name of each detection of `frame`, which names both classes where the model cannot tell them apart."""
    return [
        AMBIGUOUS_LABEL if index in frame.ambiguous_indices else detection.label
        for index, detection in enumerate(frame.record.detections)
    ]


def _format_equipment(labels: Counter[str]) -> str:
    """Return the counts `labels` as text, such as `breaker (3), insulator`."""
    return ", ".join(label if count == 1 else f"{label} ({count})" for label, count in sorted(labels.items()))


def _fold_names(*names: str | None) -> tuple[str, ...]:
    return tuple(" ".join((name or "").casefold().split()) for name in names)


def _build_normal_item(frames: list[SurveyFrame]) -> NormalItem:
    conditions, label_counts = frames[0].conditions, Counter[str]()
    for frame in frames:  # the largest count, since the frames of an asset show the same units
        label_counts |= Counter(list_labels(frame))
    qualifiers = (name for frame in frames for name in (*frame.qualifiers, *frame.conditions.list_qualifiers()))
    return NormalItem(
        conditions.site or "",
        conditions.bay or "",
        conditions.asset or "",
        [frame.file for frame in frames],
        _format_equipment(label_counts),
        max(frame.metadata.max_c for frame in frames if frame.metadata.max_c is not None),
        format_qualifiers(map(Qualifier, dict.fromkeys(qualifiers))),
    )
