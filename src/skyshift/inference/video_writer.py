"""Writing an MP4 as its frames come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np

from skyshift.data.dataset import Pixels
from skyshift.errors import require
from skyshift.files import atomic

_TICK = Fraction(1, 90_000)
_BT709 = 1
_LIMITED_RANGE = 1


@contextmanager
def video_writer(
    path: Path, size: tuple[int, int], rate: Fraction
) -> Iterator[Callable[[Pixels, float], None]]:
    """Yield a function that adds a frame at a time in seconds. The file appears once it is whole.

    It is H.264 in 4:2:0, which every player shows. That needs even sides, so odd ones are padded.
    """
    av = require("av", "video", "Writing video")
    width, height = size
    with (
        atomic(path) as temporary,
        av.open(str(temporary.absolute()), "w", options={"movflags": "+faststart"}) as container,
    ):
        stream = container.add_stream("h264", rate, options={"crf": "21", "preset": "veryfast"})
        codec = stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2
        codec.pix_fmt = "yuv420p"
        codec.time_base = _TICK
        codec.colorspace, codec.color_range = _BT709, _LIMITED_RANGE
        last_tick = -1

        def write(pixels: Pixels, time_s: float) -> None:
            nonlocal last_tick
            if width % 2 or height % 2:
                pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24").reformat(
                format="yuv420p", dst_colorspace="itu709", dst_color_range=_LIMITED_RANGE
            )
            last_tick = max(round(time_s / _TICK), last_tick + 1)
            frame.pts, frame.time_base = last_tick, _TICK
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())
