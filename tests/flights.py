"""Small drone photos, subtitles and clips for tests, and a detector that sees their vehicles."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from skyshift.boxes import Detections
from skyshift.inference.predictor import ModelCard

REAL = Path(__file__).parents[2] / "shared" / "formats"
needs_real_files = pytest.mark.skipif(not REAL.is_dir(), reason="needs the real sample files")

RED, BLUE = (235, 20, 20), (20, 20, 235)


class ColourPredictor:
    """Finds red cars and blue trucks."""

    card = ModelCard(classes=("car", "truck"))

    def predict(self, images, min_score):
        return [self._detect(image.astype(int)) for image in images]

    def _detect(self, image):
        parts = []
        for label, channel in enumerate((0, 2)):
            mask = (image[..., channel] - image[..., 1] > 110).astype(np.uint8)
            stats = cv2.connectedComponentsWithStats(mask)[2][1:]
            x, y, w, h, _ = stats[stats[:, 4] >= 30].T.astype(float)
            boxes = np.column_stack([x, y, x + w, y + h])
            parts.append(Detections(boxes, np.full(len(x), 0.9), np.full(len(x), label)))
        return Detections.join(parts)


def ground(width, height, seed=0):
    """Grey texture, coarse and fine."""
    rng = np.random.default_rng(seed)
    layers = (rng.uniform(30, 100, (height // n + 2, width // n + 2)) for n in (5, 24))
    grey = sum(cv2.resize(layer, (width, height)) for layer in layers)
    return np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)


def with_vehicles(world, centres, colour=RED):
    world = world.copy()
    for x, y in np.rint(centres).astype(int).tolist():
        cv2.rectangle(world, (x - 10, y - 5), (x + 9, y + 4), colour, -1)
    return world


def view(world, centre, size=(256, 160), turn=0.0, zoom=1.0):
    """What a camera above `centre` sees."""
    matrix = cv2.getRotationMatrix2D(tuple(map(float, centre)), turn, zoom)
    matrix[:, 2] += np.divide(size, 2) - centre
    return cv2.warpAffine(world, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def write_video(
    path, frames, *, fps=10, ticks=None, codec="h264", pixels="yuv420p", cues=(), turn=0, **options
):
    """`ticks` gives each frame's time in frames; `cues` holds (start, length, text) in seconds."""
    frames = list(frames)
    with av.open(str(path), "w") as container:
        defaults = {"preset": "superfast", "crf": "16"} if codec == "h264" else {}
        stream = container.add_stream(codec, fps, options=defaults | options)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = pixels
        if turn:
            stream.set_display_rotation(turn)
        subtitles = container.add_mux_stream("mov_text") if cues else None
        if cues:
            subtitles.time_base = Fraction(1, 1000)
        for tick, image in zip(ticks or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        for start, length, text in cues:
            packet = av.Packet(len(text.encode()).to_bytes(2) + text.encode())
            packet.stream, packet.time_base = subtitles, Fraction(1, 1000)
            packet.pts = packet.dts = round(start * 1000)
            packet.duration = round(length * 1000)
            container.mux(packet)
    return path


def cue(latitude=48.1, longitude=11.5, height=60.0, pitch=-90.0, yaw=0.0, focal="24.00"):
    angles = "" if pitch is None else f" [gb_yaw: {yaw:.1f} gb_pitch: {pitch:.1f} gb_roll: 0.0]"
    return (
        f'<font size="28">FrameCnt: 1, DiffTime: 100ms\n[iso: 100] [focal_len: {focal}] '
        f"[latitude: {latitude:.7f}] [longitude: {longitude:.7f}] "
        f"[rel_alt: {height:.3f} abs_alt: {height + 500:.3f}]{angles} </font>"
    )


def write_srt(path, texts, step_s=0.1, start_s=0.0):
    def clock(index):
        seconds, milliseconds = divmod(round((start_s + index * step_s) * 1000), 1000)
        return f"00:{seconds // 60:02d}:{seconds % 60:02d},{milliseconds:03d}"

    blocks = (f"{i + 1}\n{clock(i)} --> {clock(i + 1)}\n{text}\n" for i, text in enumerate(texts))
    path.write_text("\n".join(blocks), encoding="utf-8")
    return path


NADIR = {
    "RelativeAltitude": "+40.00",
    "AbsoluteAltitude": "+198.51",
    "GimbalPitchDegree": "-90.00",
    "GimbalYawDegree": "+30.00",
    "GimbalRollDegree": "+0.00",
}


def write_photo(path, tags=NADIR, *, size=(400, 300), model="FC220", orientation=1, elements=False):
    """A photo at 33.5 S, 70.25 W through a 24 mm lens."""
    exif = Image.Exif()
    exif[ExifTags.Base.Model], exif[ExifTags.Base.Orientation] = model + "\0\0", orientation
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 24
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(
        {1: "S", 2: (33.0, 30.0, 0.0), 3: "W", 4: (70.0, 15.0, 0.0), 6: 198.51}
    )
    form = "<drone-dji:{0}>{1}</drone-dji:{0}>\n" if elements else ' drone-dji:{0}="{1}"'
    values = "".join(form.format(*item) for item in tags.items())
    start = '<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/"'
    xmp = f"{start}>{values}</rdf:Description>" if elements else f"{start}{values}/>"
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size).save(path, exif=exif, xmp=xmp.encode())
    return path
