"""Blocks, heads, losses, and the architectures composed from them.

Importing this package imports ultralytics for the first time, after setting the variables that it reads on import.
"""

import os

import platformdirs
import torch

REQUESTED_THREAD_COUNT = os.environ.get("OMP_NUM_THREADS", "")
torch.get_num_threads()  # fixes torch's thread count before ultralytics sets OMP_NUM_THREADS=1
os.environ["YOLO_OFFLINE"] = "1"
os.environ["YOLO_AUTOINSTALL"] = "0"
os.environ["YOLO_VERBOSE"] = "0"
os.environ["YOLO_CONFIG_DIR"] = platformdirs.user_cache_dir("irinspect")

import ultralytics  # noqa: E402, F401

if not REQUESTED_THREAD_COUNT:  # otherwise a child process would inherit ultralytics' limit
    os.environ.pop("OMP_NUM_THREADS", None)
