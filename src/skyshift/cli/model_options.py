"""The options that say how to run a trained model."""

from typing import Annotated

from typer import Option

Device = Annotated[str | None, Option("--device", help="cpu, cuda or mps. Default: the fastest.")]
Altitude = Annotated[
    float | None,
    Option(
        "--altitude",
        help="Metres above ground to tell a conditioned model, where the imagery records none.",
    ),
]
Runtime = Annotated[
    str | None,
    Option(
        "--runtime",
        metavar="NAME",
        help="torch, onnxruntime, openvino or tensorrt. Chosen if left out.",
    ),
]
