"""Images a second in the second epoch: `irinspect train` against stock ultralytics on YOLOv5nu, on the same frames."""

import csv
import shutil
import tempfile
from pathlib import Path

import yaml

from benchmarks import peers
from benchmarks.harness import IRINSPECT_COMMAND, build_peer_command, publish_table, time_process
from irinspect.datasets import yolo
from irinspect.datasets.dataset import Dataset, load_dataset

_DATA_CONFIG = Path("data_configs/substation.yaml").resolve()
_COLUMNS = ("command", "images_a_second", "times_peer", "two_epoch_process_s", "peak_mb")


def write_peer_dataset(dataset: Dataset, directory: Path) -> Path:
    """Write `dataset` with its palette images, since ultralytics cannot read temperatures, and return the config."""
    for split, samples in dataset.samples.items():
        (image_directory := directory / "images" / split).mkdir(parents=True)
        (label_directory := directory / "labels" / split).mkdir(parents=True)
        for sample in samples:
            shutil.copy(sample.path.parent.with_name("palette") / f"{sample.path.stem}.jpg", image_directory)
            (label_directory / f"{sample.path.stem}.txt").write_text(
                yolo.format_files(sample)[".txt"], encoding="utf-8"
            )
    config = {"path": str(directory), "train": "images/train", "val": "images/val", "names": list(dataset.names)}
    (config_path := directory / "data.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    return config_path


def main() -> None:
    dataset = load_dataset(_DATA_CONFIG, ("train", "val"))
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = Path(temporary_directory)
        peer_config, seconds_path = write_peer_dataset(dataset, work_directory), work_directory / "seconds"
        peer_timing = time_process(build_peer_command(peers.train_model, peer_config, 2, seconds_path))
        peer_epoch_s = float(seconds_path.read_text(encoding="utf-8"))
        options = "--data", _DATA_CONFIG, "--epochs", 2, "--device", "cpu", "--out", work_directory / "run"
        irinspect_timing = time_process([*IRINSPECT_COMMAND, "train", *options])
        with (work_directory / "run" / "history.csv").open(encoding="utf-8") as stream:
            irinspect_epoch_s = float(list(csv.DictReader(stream))[-1]["seconds"])
    rows = []
    for name, epoch_s, timing in (
        ("ultralytics train, YOLOv5nu", peer_epoch_s, peer_timing),
        ("irinspect train", irinspect_epoch_s, irinspect_timing),
    ):
        rate, speedup = round(len(dataset.samples["train"]) / epoch_s, 1), round(peer_epoch_s / epoch_s, 2)
        rows.append([name, rate, speedup, round(timing.seconds, 1), round(timing.megabytes)])
    publish_table("speed/training", _COLUMNS, rows)


if __name__ == "__main__":
    main()
