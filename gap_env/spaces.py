"""The action and observation spaces of a setting."""

from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces

from gap_env.arrays import Array, Bools, Floats, Observation
from gap_env.errors import InputError
from gap_env.perception import retina
from gap_env.perception.overview import OVERVIEW
from gap_env.periphery import PEAKS
from gap_env.scores import output_count
from gap_env.setting import Setting
from gap_env.words import VOCABULARY, WORDS
from gap_env.wrapper_record import attach_wrapper_record

GRID = 16
_CENTRES = (np.arange(GRID, dtype=np.float32) + 0.5) / GRID * 2 - 1
GRID_LOCATIONS = np.stack(np.meshgrid(_CENTRES, _CENTRES), -1).reshape(-1, 2)
"""The middle of each cell, row by row."""
CHOICES = {"grid": GRID * GRID, "peaks": PEAKS, "saccade": len(retina.CELL_OFFSETS)}
_MARK = "gap_env_arguments"
_Space = TypeVar("_Space", bound=spaces.Space[Any])


def action_space(actions: str, stop: bool = False) -> spaces.Space[Any]:
    """Build the action space of one environment.

    Args:
        actions: "absolute", "relative", "grid", "peaks" or "saccade".
        stop: Whether to add the action of ending a panel: a third number, or a last choice.

    Returns:
        A `Box` (2,) in [−1, 1] for the first two, and otherwise a `Discrete`. `arguments_of` can read it.
    """
    space = (
        spaces.Discrete(CHOICES[actions] + stop)
        if actions in CHOICES
        else spaces.Box(-1, 1, (2 + stop,), np.float32)
    )
    attach_wrapper_record(space)
    return _marked(space, actions=actions, stop=stop)


def arguments_of(space: spaces.Space[Any]) -> dict[str, Any]:
    """Recover the environment's arguments that made a space, which its shape may not tell.

    Args:
        space: From `action_space` or `observation_space`. It keeps them when a model copies, saves or loads
            it.

    Returns:
        The arguments by name. For any other space, an empty dictionary.
    """
    return dict(getattr(space, _MARK, {}))


def _marked(space: _Space, **arguments: Any) -> _Space:
    setattr(space, _MARK, arguments)
    return space


def observation_space(setting: Setting, layers: dict[str, Array]) -> spaces.Dict:
    """Build the observation space of one environment.

    Args:
        setting: Decides the glimpse's shape, and which keys there are.
        layers: A store's arrays (entry, ...), which give the shapes of "periphery" and "peaks".

    Returns:
        A `Dict` with the keys that `GlimpseEnv` describes. `arguments_of` can read it.
    """
    dataset = setting.dataset
    channels, height, width = setting.sensor.shape(dataset.shape[1])
    parts: dict[str, spaces.Space[Any]] = {
        "glimpse": spaces.Box(0, 1, (setting.history * channels, height, width), np.float32),
        "location": spaces.Box(-1, 1, (2,), np.float32),
        "progress": spaces.Box(0, 1, (2,), np.float32),
        "scanpath": spaces.Box(-1, 1, (setting.glimpses, 3), np.float32),
    }
    for name, low in (("periphery", 0), ("peaks", -1)):
        if name in layers:
            parts[name] = spaces.Box(low, 1, layers[name].shape[1:], np.float32)
    if setting.periphery == "retinal":
        parts["periphery"] = spaces.Box(0, 1, (dataset.shape[1], retina.ANGLES, retina.RINGS), np.float32)
    if len(dataset.tasks) > 1:
        parts["task"] = spaces.Discrete(len(dataset.tasks))
    if dataset.asks:
        parts["question"] = spaces.Box(0, VOCABULARY - 1, (WORDS,), np.int64)
    if setting.belief:
        parts["belief"] = spaces.Box(0, 1, (output_count(dataset.tasks),), np.float32)
    if dataset.ragged:
        parts["size"] = spaces.Box(1, min(max(dataset.shape[2:]), OVERVIEW), (2,), np.int64)
    return _marked(
        spaces.Dict(parts),
        periphery=setting.periphery,
        history=setting.history,
        sensor=setting.sensor,
        saliency=setting.saliency if setting.periphery == "saliency" or setting.actions == "peaks" else None,
        tasks=tuple(task.key for task in dataset.tasks),
    )


def get_gazes(observations: Observation) -> Floats:
    """Return the centre of each row's retinal periphery: its last fixation on this panel, or else (0, 0).

    Args:
        observations: A batch, of which `location` and `scanpath` are read.
    """
    return np.asarray(observations["location"] * observations["scanpath"][:, 0, 2:], np.float32)


def get_destinations(actions: str, observations: Observation) -> Floats:
    """Return the location that each discrete action would fixate, (row, action, 2).

    Args:
        actions: "grid", "peaks" or "saccade". A saccade may lead out of [−1, 1], and is clipped when taken.
        observations: A batch.
    """
    if actions == "saccade":
        return get_gazes(observations)[:, None] + retina.CELL_OFFSETS
    if actions == "peaks":
        return np.asarray(observations["peaks"][..., :2])
    return np.broadcast_to(GRID_LOCATIONS, (len(observations["scanpath"]), *GRID_LOCATIONS.shape))


def action_masks(actions: str, observations: Observation, stop: bool = False) -> Bools:
    """Say which discrete actions would show something new.

    A place that has been fixated on this panel would not, nor would a peak of no strength, or a saccade that
    leaves the panel. If that leaves nothing, every action is allowed.

    Args:
        actions: "grid", "peaks" or "saccade". Others raise `InputError`.
        observations: A batch, of which `scanpath` and `peaks` are read.
        stop: Whether there is a last action that ends the panel. It is always allowed.

    Returns:
        Booleans (row, action).
    """
    if actions not in CHOICES:
        raise InputError(f'Only "grid", "peaks" and "saccade" actions have masks, and these are "{actions}".')
    places = get_destinations(actions, observations)
    scanpath = observations["scanpath"][:, None]
    visited = ((places[:, :, None] == scanpath[..., :2]).all(3) & (scanpath[..., 2] > 0)).any(2)
    allowed = ~visited & (np.abs(places) <= 1).all(2)
    if actions == "peaks":
        allowed &= observations["peaks"][..., 2] > 0
    return np.pad(allowed | ~allowed.any(1, keepdims=True), ((0, 0), (0, int(stop))), constant_values=True)
