"""Decoded images, kept up to a fixed number of bytes."""

from collections import OrderedDict
from dataclasses import replace
from threading import Lock

from skyshift.data.dataset import ImageSource, Pixels, Window
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.imagery.resampling import ResizedImage


class ImageCache:
    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self.held_bytes = 0
        # The source is kept beside its pixels so that its id cannot be reused.
        self._images: OrderedDict[int, tuple[ImageSource, Pixels]] = OrderedDict()
        self._lock = Lock()

    def pixels_held(self, image: ImageSource) -> int:
        if isinstance(image, ResizedImage) and image.too_large_whole:
            image = image.source
        return 1 if image.windowed else image.size[0] * image.size[1]

    def read(self, image: ImageSource, window: Window) -> Pixels:
        if image.windowed:
            return image.read(window)
        if isinstance(image, ResizedImage) and image.too_large_whole:
            return replace(image, source=ArrayImage(self._whole(image.source))).read(window)
        x1, y1, x2, y2 = window
        return self._whole(image)[y1:y2, x1:x2]

    def _whole(self, image: ImageSource) -> Pixels:
        with self._lock:
            if id(image) in self._images:
                self._images.move_to_end(id(image))
                return self._images[id(image)][1]
        pixels = image.read()
        with self._lock:
            if id(image) not in self._images:
                self._images[id(image)] = image, pixels
                self.held_bytes += pixels.nbytes
            while self.held_bytes > self.limit_bytes and len(self._images) > 1:
                self.held_bytes -= self._images.popitem(last=False)[1][1].nbytes
        return pixels
