"""Scores the merging of findings into faults against the model-labelled faults.csv.

Each visit is one survey. A finding belongs to the labelled box that contains its peak, and a box is represented by its
hottest finding. Only boxes with `sure` 1 are scored. A box without a finding counts as not merged.
"""

import csv
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from benchmarks.harness import get_data_path, publish_table
from irinspect import inspect

type Row = Mapping[str, str]
_COLUMNS = (
    *("split", "labelled_pairs", "pairs_with_findings", "merged", "fraction_merged"),
    *("wrong_merges", "fraction_right", "merges_without_labels", "largest_fault"),
)


def read_rows(path: Path) -> list[Row]:
    """Return the rows of the CSV file at `path`."""
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def find_finding(label: Row, findings: Iterable[Row]) -> Row | None:
    """Return the hottest of `findings` whose peak is in the box `label`, or None."""
    x1, y1, x2, y2 = (float(label[name]) for name in ("x1", "y1", "x2", "y2"))
    matches = (
        finding
        for finding in findings
        if Path(finding["file"]).stem == label["id"]
        and x1 <= int(finding["x"]) + 0.5 <= x2
        and y1 <= int(finding["y"]) + 0.5 <= y2
    )
    return max(matches, key=lambda finding: float(finding["max_c"]), default=None)


def score_merges(labels: Sequence[Row], findings: Sequence[Row], visits: Mapping[str, str]) -> list[object]:
    """Return the figures of one row of the table.

    Args:
        labels: The rows of faults.csv to score.
        findings: The rows of findings.csv for the same frames.
        visits: The visit of each frame ID.
    """
    counts = Counter[str]()
    observations = [(label, find_finding(label, findings)) for label in labels]
    for (first_label, first), (second_label, second) in combinations(observations, 2):
        if visits[first_label["id"]] != visits[second_label["id"]]:
            continue
        is_merged = bool(first and second and first is not second and first["fault_id"] == second["fault_id"])
        if first_label["fault"] == second_label["fault"]:
            counts.update(labelled=1, found=int(bool(first and second)), right=int(is_merged))
        else:
            counts.update(wrong=int(is_merged))
    sizes, scored_count = (
        Counter(finding["fault_id"] for finding in findings).values(),
        counts["right"] + counts["wrong"],
    )
    return [
        *(counts["labelled"], counts["found"], counts["right"], round(counts["right"] / counts["labelled"], 3)),
        *(counts["wrong"], round(counts["right"] / scored_count, 3) if scored_count else None),
        *(sum(size * (size - 1) // 2 for size in sizes) - scored_count, max(sizes)),
    ]


def inspect_visits(paths_by_visit: Mapping[str, Sequence[Path]]) -> list[Row]:
    """Inspect the frames of each visit in a run of its own, and return the rows of all findings.csv."""
    findings: list[Row] = []
    for paths in paths_by_visit.values():
        with tempfile.TemporaryDirectory() as run_directory:
            findings += read_rows(inspect(paths, run_directory).out / "findings.csv")
    return findings


def main() -> None:
    data_directory = get_data_path("substation-thermal")
    labels = [label for label in read_rows(data_directory / "faults.csv") if label["sure"] == "1"]
    visits, splits, paths_by_visit = {}, {}, dict[str, list[Path]]()
    for split in ("train", "test"):
        for frame in read_rows(data_directory / split / "frames.csv"):
            visits[frame["id"]], splits[frame["id"]] = frame["visit"], split
            paths_by_visit.setdefault(frame["visit"], []).append(data_directory / split / f"celsius/{frame['id']}.tiff")
    findings, rows = inspect_visits(paths_by_visit), []
    for name, selected_splits in (("train", {"train"}), ("test", {"test"}), ("both", {"train", "test"})):
        split_labels = [label for label in labels if label["split"] in selected_splits]
        split_findings = [finding for finding in findings if splits[Path(finding["file"]).stem] in selected_splits]
        rows.append([name, *score_merges(split_labels, split_findings, visits)])
    publish_table("faults/merges", _COLUMNS, rows, timed=False)


if __name__ == "__main__":
    main()
