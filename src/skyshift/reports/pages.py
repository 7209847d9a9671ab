"""Self-contained HTML: templates that escape all text, and pictures inside the page."""

import base64
import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from skyshift.data.dataset import Pixels
from skyshift.files import write_text


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.1f}"


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader("skyshift.reports"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["percent"] = percent
    write_text(path, environment.get_template(template).render(**values))


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def picture(pixels: Pixels) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85, subsampling=0)
    return data_uri(buffer.getvalue(), "jpeg")
