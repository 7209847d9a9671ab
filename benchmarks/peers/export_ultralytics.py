"""Write Ultralytics' nano models, untrained, as ONNX for a 1024 × 544 frame."""

import os
import sys
from pathlib import Path

os.environ["YOLO_OFFLINE"] = "true"

import torch
from ultralytics import YOLO

for name in ("yolo11n", "yolo26n"):
    network = YOLO(f"{name}.yaml").model.fuse(verbose=False).eval()
    network.model[-1].export, network.model[-1].format = True, "onnx"
    torch.onnx.export(
        network, torch.rand(1, 3, 544, 1024), Path(sys.argv[1]) / f"{name}.onnx", dynamo=False
    )
