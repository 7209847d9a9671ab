"""Count objects in clips flown over a benchmark's real test images, there and back.

    python benchmarks/video_count.py DATA/region runs/region

The camera pans, shakes, turns and climbs, so every object leaves the picture and comes back. A
perfect tracker counts what the detector finds in the still image; the labels show the detector's
own error. Nothing moves over the ground in these clips.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

import skyshift
from skyshift.data.dataset import Pixels
from skyshift.data.reading import read_dataset
from skyshift.inference.model import Model
from skyshift.inference.video_writer import video_writer
from skyshift.workflows.detect_video import detect_video

FPS = 10
STEPS_A_VIEW = 14


class TimedModel(Model):
    seconds = 0.0

    def detect(self, image, **options):
        start = time.perf_counter()
        found = super().detect(image, **options)
        self.seconds += time.perf_counter() - start
        return found


def flight(scene: Pixels, seed: int) -> Iterator[Pixels]:
    """Views of the scene's full height and half its width, from edge to edge and back."""
    rng = np.random.default_rng(seed)
    height, width = scene.shape[:2]
    size = np.array([width // 2, height])
    out = np.linspace(width * 0.1, width * 0.9, round(1.6 * STEPS_A_VIEW))
    for step, x in enumerate([*out, *out[::-1]]):
        centre = np.array([x, height / 2]) + rng.normal(0, 2, 2)
        matrix = cv2.getRotationMatrix2D(centre, 4 * np.sin(step / 6), 1 - step / 600)
        matrix[:, 2] += size / 2 - centre
        yield cv2.warpAffine(scene, matrix, size, borderValue=(110, 110, 110))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--clips", type=int, default=8)
    arguments = parser.parse_args()
    model = TimedModel(skyshift.load(arguments.model).predictor)
    samples = [s for s in read_dataset(arguments.benchmark / "test").samples if len(s.boxes) > 2]
    totals: Counter[str] = Counter()
    print("| clip | labelled | found in the still | counted in the video | detections |")
    print("| --- | --- | --- | --- | --- |")
    for seed, index in enumerate(np.linspace(0, len(samples) - 1, arguments.clips).astype(int)):
        sample = samples[index]
        scene = sample.image.read()
        still = len(model.detect(scene))
        with tempfile.TemporaryDirectory() as folder:
            clip = Path(folder) / "clip.mp4"
            with video_writer(clip, (scene.shape[1] // 2, scene.shape[0]), Fraction(FPS)) as write:
                for number, pixels in enumerate(flight(scene, seed)):
                    write(pixels, number / FPS)
            model.seconds, start = 0.0, time.perf_counter()
            result = detect_video(model, clip, Path(folder) / "out.mp4")
            totals.update(whole_s=time.perf_counter() - start, detector_s=model.seconds)
        count, seen = len(result.objects), sum(item.frames for item in result.objects)
        totals.update(still=still, count=count, error=abs(count - still))
        print(f"| {Path(sample.name).stem} | {len(sample.boxes)} | {still} | {count} | {seen} |")
    print("\n| ratio | value |\n| --- | --- |")
    print(f"| counted / found in the still | {totals['count'] / totals['still']:.3f} |")
    print(f"| mean absolute difference / found | {totals['error'] / totals['still']:.3f} |")
    print(f"| whole run / the detector's time | {totals['whole_s'] / totals['detector_s']:.2f} |")


if __name__ == "__main__":
    main()
