"""Ultralytics' YOLO26n, untrained: export it, time it on frames, or run SAHI with it on a raster.

Runs in the peers' own environment (Ultralytics is AGPL), so it imports nothing of skyshift.
"""

import json
import os
import sys
import time
from pathlib import Path

# Nothing may be installed or reported while it runs.
os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "ORT_DISABLE_TELEMETRY": "1"}
sys.modules["openvino_telemetry"] = None

import numpy as np  # noqa: E402
import torch  # noqa: E402
from PIL import Image  # noqa: E402
from ultralytics import YOLO  # noqa: E402
from ultralytics.nn.tasks import DetectionModel  # noqa: E402

FORMS = {
    "ONNX Runtime, FP32": {"format": "onnx"},
    "OpenVINO, its own choice of float": {"format": "openvino"},
    "OpenVINO, INT8": {"format": "openvino", "quantize": 8, "data": "data.yaml"},
}
TILE, OVERLAP = 1024, 128


def export(frames: str, form: str, height: str, folder: str) -> str:
    pixels, images = np.load(frames), Path(folder, "images")
    images.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(pixels[:4]):
        Image.fromarray(frame).save(images / f"{index}.jpg")
    os.chdir(folder)
    data = {"path": str(Path.cwd()), "train": "images", "val": "images", "names": ["vehicle"]}
    Path("data.yaml").write_text(json.dumps(data))
    model = YOLO("yolo26n.yaml")
    network = DetectionModel("yolo26n.yaml", nc=1, verbose=False)
    # With its norms left untrained, activations would fade to nothing, which is slow to compute.
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.from_numpy(pixels[:2, :256, :256]).permute(0, 3, 1, 2) / 255)
        # Random boxes would cost it time that true ones do not, so it is made to find nothing.
        for branch in (*network.model[-1].cv3, *network.model[-1].one2one_cv3):
            branch[-1].weight *= 1e-3
    network.args, network.task = model.model.args, "detect"
    model.model = network
    return str(Path(model.export(imgsz=[int(height), TILE], **FORMS[form])).resolve())


def frames(frames: str, model: str, count: str) -> list[float]:
    pixels, loaded, seconds = np.load(frames), YOLO(model, task="detect"), []
    for index in range(int(count)):
        started = time.perf_counter()
        loaded.predict(pixels[index % len(pixels)], imgsz=[544, TILE], verbose=False)
        seconds.append(time.perf_counter() - started)
    return seconds


def sahi(model: str, raster: str, out: str) -> None:
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    detector = AutoDetectionModel.from_pretrained(
        "ultralytics", model, device="cpu", image_size=TILE, task="detect"
    )
    result = get_sliced_prediction(
        raster, detector, TILE, TILE, OVERLAP / TILE, OVERLAP / TILE,
        perform_standard_pred=False, postprocess_type="NMS", verbose=0,
    )  # fmt: skip
    Path(out).write_text(json.dumps(result.to_coco_predictions(image_id=1), default=float))


if __name__ == "__main__":
    jobs = {"forms": lambda: list(FORMS), "export": export, "frames": frames, "sahi": sahi}
    print("\n" + json.dumps(jobs[sys.argv[1]](*sys.argv[2:])))
