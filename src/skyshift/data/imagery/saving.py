"""Saving a picture, whole or not at all."""

import io
from pathlib import Path
from typing import Any

from PIL import Image

from skyshift.files import atomic


def save_picture(picture: Image.Image, path: Path, **options: Any) -> None:
    """In the format of the path's suffix, with Pillow's `options`."""
    # Through memory: given a real file, Pillow cuts a JPEG short in silence when the disk fills.
    buffer = io.BytesIO()
    buffer.name = path.name
    picture.save(buffer, **options)
    with atomic(path) as temporary:
        temporary.write_bytes(buffer.getbuffer())
