"""Ray tracing with Mitsuba 3, which is imported only when something has to be rendered."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import cv2
import numpy as np

from gap_env.arrays import Array, Floats
from gap_env.datasets.clevr_art import stage
from gap_env.datasets.clevr_art.meshes import Part, parts
from gap_env.datasets.clevr_art.objects import SIZES, Solid
from gap_env.errors import InputError

Plugin = dict[str, Any]


class Body(NamedTuple):
    """An object to trace: a solid at `place` (x + iy on the ground), with an RGB reflectance."""

    solid: Solid
    place: complex
    reflectance: tuple[float, ...]

    def points(self, part: Part) -> Array:
        """Return the vertices of one of its parts in the scene's coordinates, (point, 3)."""
        size = SIZES[self.solid.size]
        return np.asarray(size * part.points.reshape(-1, 3) + stage.above(self.place, size))

    @property
    def hull(self) -> Array:
        """The vertices of all its parts in the scene's coordinates, (point, 3)."""
        return np.concatenate([self.points(part) for part in parts(self.solid.shape)])


class Window(NamedTuple):
    """A part of the film, which indexes it."""

    rows: slice
    columns: slice

    @staticmethod
    def around(points: Array, margin: int) -> "Window":
        """Return the part of the film that shows these scene points (point, 3), and `margin` pixels more."""
        pixels = stage.project(points)[:, :2]
        left, top = np.maximum(pixels.min(0) - margin, 0).astype(int).tolist()
        right, bottom = np.minimum(pixels.max(0) + margin + 1, stage.FILM).astype(int).tolist()
        return Window(slice(top, bottom), slice(left, right))


FILM = Window(*(slice(0, side) for side in stage.FILM[::-1]))
FRAME = Window(*(slice(stage.MARGIN, side - stage.MARGIN) for side in stage.FILM[::-1]))


def direct_light(bodies: Sequence[Body], lamps: Array, window: Window) -> Floats:
    """Linear RGB, (row, column, 3). Right for the ground, where further bounces add little but noise."""
    light = _render({"type": "direct", "emitter_samples": 1, "bsdf_samples": 0}, bodies, lamps, window, 1)
    # Blurring the ground, and no body into it, stands in for many more samples and softens the sun.
    ground = ~silhouette(bodies, window)[..., None]
    total, weight = (cv2.GaussianBlur(a.astype(np.float32), (7, 7), 1.2) for a in (light * ground, ground))
    return np.asarray(np.where(ground, total / np.maximum(weight[..., None], 1e-6), light), np.float32)


def bounced_light(bodies: Sequence[Body], lamps: Array, window: Window, samples: int) -> Floats:
    """As `direct_light`, with one more bounce, which lights shaded sides and shows the ground in metal."""
    light = _render({"type": "path", "max_depth": 3}, bodies, lamps, window, samples)
    # Noise on flat faces would be salient. Its size is even in the root of the light.
    return np.asarray(cv2.bilateralFilter(np.sqrt(light), 5, 0.1, 1.5) ** 2, np.float32)


def silhouette(bodies: Sequence[Body], window: Window) -> Array:
    """Which pixels show any part of a body."""
    covered = np.zeros(stage.FILM[::-1], np.uint8)
    for body in bodies:
        for part in parts(body.solid.shape):
            pixels = 16 * (stage.project(body.points(part))[:, :2] - 0.5)
            outline = cv2.convexHull(pixels.round().astype(np.int32))
            cv2.fillConvexPoly(covered, outline, 255, cv2.LINE_AA, shift=4)
    return covered[window] > 0


def squeeze(film: Floats) -> Floats:
    """The frame at a panel's size: bilinear and without anti-aliasing, as the GAP authors' loader has it."""
    return np.asarray(cv2.resize(film[FRAME].clip(0, 1), (stage.SIDE, stage.SIDE)), np.float32)


def _mitsuba() -> Any:
    try:
        mitsuba, drjit = import_module("mitsuba"), import_module("drjit")
    except ImportError as error:
        raise InputError(
            f"These CLEVR-ART images are not cached yet, and rendering them needs Mitsuba ({error}). "
            "Run: pip install mitsuba"
        ) from error
    # A forked process has none of its parent's worker threads, and would wait for them forever.
    drjit.set_thread_count(1)
    mitsuba.set_variant("scalar_rgb")  # the LLVM variant can abort the process
    mitsuba.set_log_level(mitsuba.LogLevel.Error)  # it warns of normals that `_mesh` goes on to replace
    return mitsuba


def _render(integrator: Plugin, bodies: Sequence[Body], lamps: Array, window: Window, samples: int) -> Floats:
    """With so many `samples` a pixel for each light."""
    mitsuba = _mitsuba()
    transform = mitsuba.ScalarTransform4f
    ground = {
        "type": "rectangle",
        "to_world": transform().scale(50),
        "bsdf": _matte(stage.GROUND_REFLECTANCE),
    }
    meshes = [mesh for body in bodies for mesh in _meshes(mitsuba, body)]
    sun = {"type": "directional", "direction": list(-stage.TO_SUN), "irradiance": _rgb(stage.SUN_IRRADIANCE)}
    squares = [
        {
            "type": "rectangle",
            "to_world": _facing_the_origin(mitsuba, position).scale(side / 2),
            "emitter": {"type": "area", "radiance": _rgb(np.multiply(colour, strength / 4 / side**2))},
        }
        for position, (_, side, strength, colour) in zip(lamps, stage.LAMPS, strict=True)
    ]
    settings = integrator | {"hide_emitters": True, "block_size": 32}
    passes = []
    for lights in ([sun], squares):  # apart, or the lamps would cast shadows in the sun
        items = [settings, _camera(mitsuba, window, samples * len(lights)), ground, *meshes, *lights]
        scene = {"type": "scene"} | {f"item{i:03}": item for i, item in enumerate(items)}
        passes.append(np.array(mitsuba.render(mitsuba.load_dict(scene, parallel=False, optimize=False))))
    return np.asarray(sum(passes), np.float32)


def _facing_the_origin(mitsuba: Any, position: Array) -> Any:
    return mitsuba.ScalarTransform4f().look_at(position.tolist(), [0, 0, 0], [0, 0, 1])


def _camera(mitsuba: Any, window: Window, samples: int) -> Plugin:
    film = {
        "type": "hdrfilm",
        "width": stage.FILM[0],
        "height": stage.FILM[1],
        "rfilter": {"type": "box"},
        "crop_offset_x": window.columns.start,
        "crop_offset_y": window.rows.start,
        "crop_width": window.columns.stop - window.columns.start,
        "crop_height": window.rows.stop - window.rows.start,
    }
    return {
        "type": "perspective",
        "fov": float(np.degrees(2 * np.arctan(stage.FILM[0] / 2 / stage.FOCAL_LENGTH))),
        "to_world": _facing_the_origin(mitsuba, stage.CAMERA),
        "film": film,
        # Stratified samples give each lamp an equal share in every pixel.
        "sampler": {"type": "multijitter", "sample_count": samples},
    }


@lru_cache(maxsize=8)  # a scene's bodies are rendered several times in a row
def _meshes(mitsuba: Any, body: Body) -> list[Any]:
    return [_mesh(mitsuba, body, part) for part in parts(body.solid.shape)]


def _mesh(mitsuba: Any, body: Body, part: Part) -> Any:
    properties, points, faces = mitsuba.Properties(), body.points(part), part.faces
    paint = (body.solid.material, body.reflectance) if part.grey is None else ("matte", part.grey)
    properties["bsdf"] = _surface(mitsuba, *paint)
    mesh = mitsuba.Mesh("part", len(points), len(faces), properties, part.normals is not None)
    buffers = mitsuba.traverse(mesh)
    buffers["vertex_positions"] = points.astype(np.float32).ravel()
    buffers["faces"] = faces.astype(np.uint32).ravel()
    buffers.update()
    if part.normals is not None:  # only now, since new positions reset the normals
        buffers["vertex_normals"] = part.normals.astype(np.float32).ravel()
        buffers.update()
    return mesh


@cache
def _surface(mitsuba: Any, material: str, reflectance: tuple[float, ...] | float) -> Any:
    if material == "matte":
        surface = _matte(reflectance)
    elif material == "rubber":
        surface = {
            "type": "roughplastic",
            "diffuse_reflectance": _rgb(reflectance),
            "distribution": "ggx",
            "alpha": 0.35,
            "int_ior": 1.2,
        }
    else:
        tint = {"specular_reflectance": _rgb(reflectance)}
        surface = {
            "type": "blendbsdf",
            "weight": 0.4,
            "mirror": {"type": "conductor", **tint},
            "rough": {"type": "roughconductor", "distribution": "ggx", "alpha": 0.2, **tint},
        }
    return mitsuba.load_dict(surface, parallel=False)


def _matte(reflectance: tuple[float, ...] | float) -> Plugin:
    return {"type": "diffuse", "reflectance": _rgb(reflectance)}


def _rgb(value: Array | tuple[float, ...] | float) -> Plugin:
    return {"type": "rgb", "value": np.broadcast_to(value, 3).astype(float).tolist()}
