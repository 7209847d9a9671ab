"""The user's own glTF and OBJ models, as kinds of object."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.data.listing import Listing
from skyshift.data.unlabelled import existing
from skyshift.errors import SkyshiftError, require
from skyshift.files import StrPath
from skyshift.synthesis.rendering.settings import SUBJECTS
from skyshift.synthesis.rendering.shapes import Shape
from skyshift.synthesis.rendering.world import Body, Kind

SUFFIXES = (".glb", ".gltf", ".obj")
MOST_BYTES, MOST_FACES = 256 * 1024**2, 500_000
BAKED_FACES = 16_000
"""Textures become vertex colours, on a mesh that is first divided into up to this many faces."""


def model_files(paths: Sequence[StrPath]) -> tuple[Path, ...]:
    files: list[Path] = []
    for path in map(existing, paths):
        found = (
            [path / name for name in Listing(path).ending(SUFFIXES)] if path.is_dir() else [path]
        )
        if not found or found[0].suffix.lower() not in SUFFIXES:
            raise SkyshiftError(f"{path}: holds no 3D model. Give {', '.join(SUFFIXES)} files.")
        files += [file.resolve() for file in found]
    return tuple(dict.fromkeys(files))


def user_kind(path: Path, subject: str, up: str) -> Kind:
    return _kind(path, path.stat().st_mtime_ns, subject, up)


@cache  # every scene asks for every model, so any bound would have them all read again
def _kind(path: Path, _changed: int, subject: str, up: str) -> Kind:
    points, colours, faces = _read(path)
    if up == "y" or path.suffix.lower() != ".obj":
        points = points[:, [0, 2, 1]] * [1, -1, 1]
    if np.ptp(points[:, 1]) > np.ptp(points[:, 0]):
        points = points[:, [1, 0, 2]] * [-1, 1, 1]
    length, width, height = sides = np.ptp(points, axis=0)
    low, high = SUBJECTS[subject].lengths_m
    if not (low <= length <= high and width > 0):
        raise SkyshiftError(
            f"{path}: is {length:.4g} long and {width:.4g} wide, but {subject} measure {low:g} to "
            f"{high:g} m. Export it in metres."
        )
    unit = (points - points.min(0)) / np.maximum(sides, 1e-9) - [0.5, 0.5, 0]
    shape = Shape(np.column_stack([unit, colours, np.ones(len(unit))]), faces)
    draught = min(0.2, 0.25 * height / width) if subject == "ships" else 0

    def build(b: Body) -> None:
        paint = b.dice.paint([(0.95, 0.95, 0.95)])
        b.add(shape, (0, 0, 0.01 - draught), (1, 1, height / width), paint)

    return Kind(path.stem, build, (length, length), (length / width, length / width), own=True)


def _read(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The vertices of all its meshes, their colours, and the faces."""
    trimesh = require("trimesh", "render", "--models")
    if path.stat().st_size > MOST_BYTES:
        raise SkyshiftError(f"{path}: is over {MOST_BYTES >> 20} MB. Export a simpler model.")
    try:
        dumped = trimesh.load_scene(path, process=False).dump()
        meshes = [mesh for mesh in dumped if len(getattr(mesh, "faces", ()))]
        count = sum(len(mesh.faces) for mesh in meshes)
        baked = [_baked(mesh, count) for mesh in meshes] if count <= MOST_FACES else []
    except Exception as error:  # trimesh's parsers raise anything
        raise SkyshiftError(f"{path}: cannot be read ({error}). Export it again.") from error
    if not baked:
        raise SkyshiftError(
            f"{path}: has {count:,} triangles. Export it with 1 to {MOST_FACES:,} of them."
        )
    points, colours, faces = zip(*baked, strict=True)
    starts = np.cumsum([0, *map(len, points)])
    joined = np.concatenate([part + start for part, start in zip(faces, starts, strict=False)])
    return np.concatenate(points), np.concatenate(colours), joined


def _baked(mesh: Any, all_faces: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    colours = getattr(mesh.visual, "vertex_colors", None)
    if mesh.visual.kind == "texture":
        material, colours = mesh.visual.material, mesh.visual.material.main_color
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        if image and mesh.visual.uv is not None:
            while (all_faces := all_faces * 4) <= BAKED_FACES:
                mesh = mesh.subdivide()
            colours = material.to_color(mesh.visual.uv)
    rgb = np.broadcast_to(np.asarray(colours)[..., :3] / 255, mesh.vertices.shape)
    return np.asarray(mesh.vertices), rgb, np.asarray(mesh.faces)
