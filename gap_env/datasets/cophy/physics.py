"""Runs in PyBullet, which is imported for the first of them."""

from functools import cache, partial
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np

from gap_env.arrays import Array
from gap_env.datasets.cophy.scenarios import (
    FPS,
    HALF_LENGTH,
    POSITION,
    RADIUS,
    SPIN,
    TURN,
    VELOCITY,
    WALL,
    Scenario,
    Solid,
)
from gap_env.errors import InputError

_REST = 0.02
"""A scene in which nothing moves or turns faster than this has come to rest."""
_CHECKS = 5
"""Frames between checks for rest."""
_LOCK = Lock()


def simulate(scenario: Scenario, start: Array, masses: Array, every: int = 1) -> Array:
    """The states (frame, object, 13) at every `every`-th frame. `start` may lack the last objects."""
    with _LOCK:
        bullet = _client()
        states = _watch(bullet, _build(bullet, scenario, start, masses), scenario.frames, every)
    states[0] = start  # which PyBullet returns with rounding, and a run from that would soon diverge
    return states


class _Client:
    """PyBullet's functions, bound to one connection. Its own wrapper prints to standard output."""

    def __init__(self) -> None:
        try:
            self._module = import_module("pybullet")
        except ImportError as error:
            raise InputError(
                f"These CoPhy problems are not cached, and simulating them needs PyBullet ({error}). "
                "Install it with: pip install pybullet"
            ) from error
        self._id = self._module.connect(self._module.DIRECT)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._module, name)
        setattr(self, name, partial(found, physicsClientId=self._id) if callable(found) else found)
        return getattr(self, name)


_client = cache(_Client)


def _build(bullet: _Client, scenario: Scenario, start: Array, masses: Array) -> list[int]:
    """A new world for every run: a used one orders its contacts by its past, and runs would not repeat."""
    bullet.resetSimulation()
    bullet.setGravity(0, 0, -10)
    bullet.setPhysicsEngineParameter(fixedTimeStep=1 / FPS, numSubSteps=scenario.substeps)

    def add(shape: int, mass: float, pose: Array, **dynamics: Any) -> int:
        # Plain rigid bodies take half the time of articulated ones.
        body: int = bullet.createMultiBody(
            mass, shape, -1, pose[POSITION], pose[TURN], useMaximalCoordinates=1
        )
        bullet.changeDynamics(body, -1, mass=mass, **dynamics)  # an inertia alone would zero the mass
        return body

    add(bullet.createCollisionShape(bullet.GEOM_PLANE), 0, _upright(0, 0), lateralFriction=1)
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)) if scenario.walled else ():
        wall = bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=(1 if x else 6, 1 if y else 6, 4))
        add(wall, 0, _upright(x * (WALL + 1), y * (WALL + 1)), restitution=1)
    bodies = []
    for solid, state, mass in zip(scenario.solids, start, masses.tolist(), strict=False):
        # The official objects have the inertia of their bounding boxes.
        across = mass * (2 + 8 * (solid == Solid.CYLINDER)) / 12
        body = add(
            _shape(bullet, solid),
            mass,
            state,
            localInertiaDiagonal=(across, mass / 6, across),
            lateralFriction=scenario.friction,
            restitution=scenario.restitution,
            linearDamping=0,
            angularDamping=0,
        )
        bullet.resetBaseVelocity(body, state[VELOCITY], state[SPIN])
        bodies.append(body)
    return bodies


def _upright(x: float, y: float) -> Array:
    return np.array([x, y, 0, 0, 0, 0, 1], float)


def _shape(bullet: _Client, solid: Solid) -> int:
    kind = (bullet.GEOM_SPHERE, bullet.GEOM_CYLINDER, bullet.GEOM_BOX)[solid]
    turn = (0.5**0.5, 0, 0, 0.5**0.5) if solid == Solid.CYLINDER else (0, 0, 0, 1)
    return int(
        bullet.createCollisionShape(
            kind, RADIUS, (RADIUS,) * 3, 2 * HALF_LENGTH, collisionFrameOrientation=turn
        )
    )


def _watch(bullet: _Client, bodies: list[int], frames: int, every: int) -> Array:
    rows = []
    for frame in range(frames):
        if frame % every == 0 or frame % _CHECKS == 0:
            poses = [sum(bullet.getBasePositionAndOrientation(body), ()) for body in bodies]
            speeds = [sum(bullet.getBaseVelocity(body), ()) for body in bodies]
            if frame % every == 0:
                rows.append([pose + speed for pose, speed in zip(poses, speeds, strict=True)])
            # Not in the first second, since a tower that barely topples starts slowly.
            if frame > FPS and frame % _CHECKS == 0 and max(map(abs, sum(speeds, ()))) < _REST:
                break
        bullet.stepSimulation()
    return np.array(rows).take(np.arange(frames // every), 0, mode="clip")
