"""Drawing a world with OpenGL: a shadow pass, a colour pass and a pass of instance ids."""

import os
import sys
import threading
from importlib.resources import files
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from skyshift.data.dataset import Pixels
from skyshift.errors import SkyshiftError, require
from skyshift.synthesis.rendering.camera import Camera, ground_plan
from skyshift.synthesis.rendering.light import HEADROOM, Light
from skyshift.synthesis.rendering.noise import SIDE, blurred, tile
from skyshift.synthesis.rendering.shapes import SQUARE, Shape
from skyshift.synthesis.rendering.world import World

SHADOW_MARGIN, MOST_SHADOW_TEXELS = 1.25, 4096
_VERTEX = (("3f", "corner"), ("3f", "tint"), ("1f", "on_top"))
_PART = (
    ("4f", "place"), ("3f", "size"), ("4f", "slant"), ("4f", "top"), ("4f", "side"), ("1f", "id"),
)  # fmt: skip
_threads = threading.local()


def engine() -> "Engine":
    """This thread's engine: an OpenGL context belongs to one thread."""
    if not hasattr(_threads, "engine"):
        _threads.engine = Engine()
    return _threads.engine


def _open_context() -> Any:
    moderngl = require("moderngl", "render", "Rendering")
    # Mesa maps its cache into memory, and so dies of SIGBUS on a full disk.
    os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")
    headless = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
    try:
        return moderngl.create_context(330, True, **(headless if sys.platform == "linux" else {}))
    except Exception as error:  # moderngl raises nothing narrower
        raise SkyshiftError(
            f"Rendering needs OpenGL 3.3, which did not start ({error}). On Debian or Ubuntu, "
            "run: apt install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"
        ) from error


class Engine:
    def __init__(self) -> None:
        self.gl = gl = _open_context()
        gl.gc_mode = "context_gc"
        gl.enable(gl.DEPTH_TEST)
        self.name: str = gl.info["GL_RENDERER"]
        source = (files(__package__) / "scene.glsl").read_text(encoding="utf-8")
        self._programs = {
            job: gl.program(
                *(
                    f"#version 330\n#define {job}\n#define {stage}\n{source}"
                    for stage in ("VERTEX", "FRAGMENT")
                )
            )
            for job in ("SHADOWS", "PARTS", "GROUND", "IDS")
        }
        self._stains = gl.texture(
            (SIDE, SIDE), 1, np.uint8(128 + 32 * tile("grain").clip(-3.9, 3.9))
        )
        quad = gl.buffer((SQUARE + 0.5).astype("f4"))
        self._ground = gl.vertex_array(self._programs["GROUND"], quad, "corner")
        self._meshes: WeakKeyDictionary[Shape, tuple[Any, dict[str, Any]]] = WeakKeyDictionary()
        self._size = 0, 0

    def draw(self, world: World, camera: Camera, light: Light) -> tuple[Pixels, NDArray[np.uint16]]:
        """The image, darker by `HEADROOM`, and each pixel's instance id."""
        gl, ground, (width, height) = self.gl, world.ground, camera.size
        self._resize(camera.size)
        plan = ground_plan([camera])[0] / SHADOW_MARGIN
        plan[:, 2] += (1 - 1 / SHADOW_MARGIN) / 2
        self._set(
            view=camera.matrix().T,
            eye=camera.position,
            sun=light.sun,
            direct=light.direct,
            headroom=HEADROOM,
            shadow_plan=plan.T,
            bias=camera.gsd_m * 0.6,
            ceiling=camera.altitude_m,
            from_plan=cv2.invertAffineTransform(ground.plan).T,
        )
        sky = ~blurred(ground.gloom, max(0.15 / ground.texel_m, 0.5))
        colours = gl.texture(ground.size, 4, cv2.merge([ground.colours, sky]))
        colours.repeat_x = colours.repeat_y = False
        batches = [(self._load(shape, rows), len(rows)) for shape, rows in world.parts.items()]
        for job, target in (
            ("SHADOWS", self._shadows),
            ("PARTS", self._smooth),
            ("IDS", self._ids),
        ):
            target.use()
            target.clear()
            if job == "PARTS":
                for unit, texture in enumerate(
                    (self._shadows.depth_attachment, self._stains, colours)
                ):
                    texture.use(unit)
            for arrays, count in batches:
                arrays[job].render(instances=count)
            if job == "PARTS":
                self._ground.render(gl.TRIANGLE_FAN)
        gl.copy_framebuffer(self._image, self._smooth)
        pixels = np.frombuffer(self._image.read(components=4), np.uint8).reshape(height, width, 4)
        ids = np.frombuffer(self._ids.read(components=4), "<u2")[::2].reshape(height, width)
        gl.gc()
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), ids  # type: ignore[return-value]

    def _set(self, **uniforms: Any) -> None:
        for program in self._programs.values():
            for name in uniforms.keys() & set(program):
                program[name].write(np.ascontiguousarray(uniforms[name], "f4"))
            for unit, name in enumerate(("shadows", "stains", "colours")):
                if name in set(program):
                    program[name].value = unit

    def _resize(self, size: tuple[int, int]) -> None:
        if size == self._size:
            return
        gl, self._size = self.gl, size
        depth = gl.depth_texture(tuple(min(2 * side, MOST_SHADOW_TEXELS) for side in size))
        depth.repeat_x = depth.repeat_y = False
        self._shadows = gl.framebuffer(depth_attachment=depth)
        self._smooth = gl.simple_framebuffer(size, samples=min(4, gl.max_samples))
        self._image = gl.framebuffer(gl.renderbuffer(size))
        self._ids = gl.simple_framebuffer(size)

    def _load(self, shape: Shape, rows: list[tuple[float, ...]]) -> dict[str, Any]:
        """Upload the parts that have one shape. Returns what draws them, for each job."""
        gl, data = self.gl, np.array(rows, "f4")
        if shape not in self._meshes:
            vertices, faces = (
                gl.buffer(shape.vertices.astype("f4")),
                gl.buffer(shape.faces.astype("u4")),
            )
            parts = gl.buffer(reserve=4, dynamic=True)
            content = [
                (buffer, " ".join(form for form, _ in fields) + each, *(name for _, name in fields))
                for buffer, fields, each in ((vertices, _VERTEX, ""), (parts, _PART, "/i"))
            ]
            arrays = {
                job: gl.vertex_array(self._programs[job], content, faces, skip_errors=True)
                for job in ("SHADOWS", "PARTS", "IDS")
            }
            self._meshes[shape] = parts, arrays
        parts, arrays = self._meshes[shape]
        parts.orphan(data.nbytes)
        parts.write(data)
        return arrays
