"""Stock ultralytics, used as its manual describes. Run as a script, so that the process imports nothing of irinspect.

Its models are built from their YAML files with random weights, which need no download. They detect almost nothing, so
their post-processing time is a lower bound. Each function takes command-line strings.
"""

import os
import sys
import tempfile
import time
from pathlib import Path


def export_model(directory: str, height: str, width: str, batch_size: str, calibration_directory: str = "") -> None:
    """Export YOLO26n for OpenVINO into `directory`, in INT8 if there is a directory of calibration images."""
    from ultralytics import YOLO

    os.chdir(directory)
    int8_options = {}
    if calibration_directory:
        config = f"train: {calibration_directory}\nval: {calibration_directory}\nnc: 80"
        Path("data.yaml").write_text(config, encoding="utf-8")
        int8_options = {"quantize": 8, "data": "data.yaml"}
    shape = int(height), int(width)
    YOLO("yolo26n.yaml").export(format="openvino", imgsz=shape, batch=int(batch_size), **int8_options)


def predict_images(model: str, source: str, height: str, width: str, batch_size: str) -> None:
    """Detect in the images of the directory `source`, and discard the results."""
    from ultralytics import YOLO

    options = {"imgsz": (int(height), int(width)), "batch": int(batch_size), "stream": True, "verbose": False}
    for _ in YOLO(model, task="detect").predict(source, **options):
        pass


def track_video(model: str, source: str, height: str, width: str) -> None:
    """Detect and track in the video `source`, and discard the results."""
    from ultralytics import YOLO

    options = {"imgsz": (int(height), int(width)), "tracker": "bytetrack.yaml", "stream": True, "verbose": False}
    for _ in YOLO(model, task="detect").track(source, **options):
        pass


def train_model(data_config: str, epoch_count: str, seconds_path: str) -> None:
    """Train YOLOv5nu, and write the duration of the last epoch to the file `seconds_path`."""
    from ultralytics import YOLO

    model, timestamps = YOLO("yolov5nu.yaml"), []
    for event in ("on_train_epoch_start", "on_train_epoch_end"):
        model.add_callback(event, lambda _: timestamps.append(time.perf_counter()))
    # Plots would download a font, and the default `close_mosaic` disables mosaic in a run this short.
    options = {"imgsz": 384, "batch": 8, "device": "cpu", "plots": False, "val": False, "close_mosaic": 0}
    model.train(data=data_config, epochs=int(epoch_count), project=str(Path.cwd()), **options)
    Path(seconds_path).write_text(str(timestamps[-1] - timestamps[-2]), encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as settings_directory:
        os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=settings_directory)
        os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1")
        # A placeholder for the font that ultralytics would download before training. Nothing is drawn here.
        Path(settings_directory, "Ultralytics").mkdir()
        Path(settings_directory, "Ultralytics", "Arial.ttf").touch()
        globals()[sys.argv[1]](*sys.argv[2:])
