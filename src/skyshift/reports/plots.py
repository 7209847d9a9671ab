"""Line plots as pictures for a page."""

import io
from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from skyshift.reports.pages import data_uri


def line_plot(
    lines: Mapping[str, tuple[Any, Any]], x: str, y: str, marker: str = "", **axes_options: Any
) -> str:
    figure = Figure(figsize=(5.4, 3.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    handles = [axes.plot(*points, marker=marker, linewidth=1.4)[0] for points in lines.values()]
    axes.set(xlabel=x, ylabel=y, **axes_options)
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    # Names are users' text: dollars in them are not mathematics.
    for text in axes.legend(handles, list(lines), fontsize=8).get_texts():
        text.set_parse_math(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return data_uri(buffer.getvalue(), "png")
