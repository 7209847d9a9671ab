"""Time, memory and accuracy of `detect` on large GeoTIFFs made of real, labelled images.

python benchmarks/orthomosaic.py DATA/region/test runs/region
"""

import argparse
import os
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from processes import Cost, cost_of_skyshift
from rasterio.windows import Window

import skyshift
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.opening import open_image
from skyshift.data.reading import read_dataset
from skyshift.inference.model import Model
from skyshift.inference.tiling import STRIDE, Tiling

BLOCK = 256


def write_mosaic(path: Path, data: Dataset, side: int, gsd_m: float) -> Dataset:
    """Lay the images out in rows on the stride grid, again and again; return the labels."""
    sizes = np.array([sample.image.size for sample in data.samples])
    row_height = -(-int(sizes[:, 1].max()) // BLOCK) * BLOCK
    profile = {"tiled": True, "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"}
    place = rasterio.Affine(gsd_m, 0, 500_000, 0, -gsd_m, 5_300_000)
    images, placed = cycle((sample, sample.image.read()) for sample in data.samples), []
    with rasterio.open(
        path, "w", "GTiff", side, side, 3, "EPSG:32632", place, "uint8", **profile
    ) as file:
        for y in range(0, side, row_height):
            row, x = np.zeros((min(row_height, side - y), side, 3), np.uint8), 0
            for sample, pixels in images:
                height, width = pixels.shape[:2]
                if x + width > side or height > len(row):
                    break
                row[:height, x : x + width] = pixels
                shift = np.array([x, y, x, y])
                placed.append(
                    replace(sample, boxes=sample.boxes + shift, ignore=sample.ignore + shift)
                )
                x += -(-width // STRIDE) * STRIDE
            file.write(row.transpose(2, 0, 1), window=Window(0, y, side, len(row)))
    labels = {
        key: np.concatenate([getattr(sample, key) for sample in placed])
        for key in ("boxes", "classes", "ignore", "ignore_classes")
    }
    return replace(data, samples=[Sample(path.name, open_image(path), True, **labels)])


def run_command(model: Path, raster: Path, *options: str) -> Cost:
    out = raster.with_suffix(".gpkg")
    return cost_of_skyshift("detect", model, raster, "--out", out, "--device", "cpu", *options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="labelled images to build the rasters from")
    parser.add_argument("model", type=Path)
    parser.add_argument("--sides", type=int, nargs="*", default=[6000, 20_000])
    parser.add_argument("--accuracy-side", type=int, default=4096, help="must fit in memory whole")
    options = parser.parse_args()
    data = read_dataset(options.data, use="test")
    order = np.random.default_rng(0).permutation(len(data))
    data = replace(data, samples=[data.samples[index] for index in order])
    model = skyshift.load(options.model, device="cpu")
    gsd_m = model.card.gsd_m or 0.125

    with TemporaryDirectory() as folder:
        print("| side, px | seconds | s a megapixel | against first | peak MB | against first |")
        print("| --- | --- | --- | --- | --- | --- |")
        first = None
        for side in options.sides:
            raster = Path(folder, f"{side}.tif")
            with rasterio.Env(GDAL_CACHEMAX=64 << 20):
                write_mosaic(raster, data, side, gsd_m)
            # Each size pays for its own export, as a user's first run does.
            os.environ["XDG_CACHE_HOME"] = str(Path(folder, f"cache-{side}"))
            seconds, _, megabytes, _ = run_command(options.model, raster)
            pace = seconds / side**2 * 1e6
            first = first or (pace, megabytes)
            print(
                f"| {side:,} | {seconds:.1f} | {pace:.3f} | {pace / first[0]:.2f} "
                f"| {megabytes:.0f} | {megabytes / first[1]:.2f} |",
                flush=True,
            )

        side = options.accuracy_side
        mosaic = write_mosaic(Path(folder, "accuracy.tif"), data, side, gsd_m)
        print(f"\n| {side:,} px, {len(mosaic.samples[0].boxes):,} objects | AP50 | change | AP |")
        print("| --- | --- | --- | --- |")
        whole = None
        for name, tiling in (
            ("whole image", Tiling(side)),
            ("default tiles", Tiling()),
            ("512 px tiles", Tiling(512)),
        ):
            scores = skyshift.evaluate(Model(model.predictor, tiling), mosaic)
            whole = whole or scores
            print(
                f"| {name} | {100 * scores.ap50:.2f} | {100 * (scores.ap50 - whole.ap50):+.2f} "
                f"| {100 * scores.ap:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
