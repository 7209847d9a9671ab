"""Building a TensorRT engine. Written from NVIDIA's documentation, and not yet run on a GPU."""

import math

from skyshift.errors import SkyshiftError
from skyshift.inference.runtimes.network import ALTITUDE, IMAGES, Header
from skyshift.inference.runtimes.tensor_rt import libraries, logger
from skyshift.inference.tiling import TILE, WHOLE_UP_TO

USUAL_SIZE = (540, 1024)


def build_engine(graph: bytes, header: Header, device: str | None) -> bytes:
    """A plain plan, for one image of up to the size that `detect` takes whole."""
    tensorrt, _ = libraries(device)
    builder = tensorrt.Builder(logger(tensorrt))
    # Strong typing makes it keep the graph's own precisions, and so decode in FP32.
    network = builder.create_network(
        1 << int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    )
    parser = tensorrt.OnnxParser(network, logger(tensorrt))
    if not parser.parse(graph):
        raise SkyshiftError(
            f"TensorRT cannot read this detector ({parser.get_error(0)}). Export to .onnx."
        )
    step, profile = header.size_multiple, builder.create_optimization_profile()
    sizes = (1, 1), USUAL_SIZE, (TILE * WHOLE_UP_TO,) * 2
    profile.set_shape(
        IMAGES, *((1, *(math.ceil(side / step) * step for side in size), 3) for size in sizes)
    )
    if header.needs_altitude:
        profile.set_shape(ALTITUDE, (1,), (1,), (1,))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    if header.precision == "fp32":
        config.clear_flag(tensorrt.BuilderFlag.TF32)
    if (plan := builder.build_serialized_network(network, config)) is None:
        raise SkyshiftError(
            "TensorRT could not build an engine, as it says above. Export to .onnx."
        )
    return bytes(plan)
