"""A record of the wrappers around an environment, which its action space carries into pickles.

A Stable-Baselines3 file holds the environment's spaces and nothing else of it, and a `SubprocVecEnv` sends
only those to its parent process. This record lets either be rejected if a wrapper may have changed the
policy's observations or actions.
"""

import gc
from typing import Any, Self

import gymnasium as gym

_ATTRIBUTE = "gap_env_wrappers"
_VEC_WRAPPER = "stable_baselines3.VecEnvWrapper"
_PASSIVE_WRAPPERS = {
    *(f"gymnasium.{name}" for name in ("PassiveEnvChecker", "OrderEnforcing", "TimeLimit", "Autoreset")),
    *(f"gymnasium.{name}" for name in ("RecordEpisodeStatistics", "RecordVideo", "RenderCollection")),
    *(f"gymnasium.{name}" for name in ("HumanRendering", "RewardWrapper", "NormalizeReward", "Wrapper")),
    *(f"stable_baselines3.{name}" for name in ("Monitor", "VecMonitor", "VecCheckNan", "VecVideoRecorder")),
    "stable_baselines3.VecNormalize",  # which a model records itself
    _VEC_WRAPPER,
}
"""Classes whose methods in `_POLICY_METHODS` pass observations and actions on unchanged."""
_POLICY_METHODS = {"reset", "step", "step_async", "step_wait", "action_masks"}


def is_passive(wrapper: object) -> bool:
    """Return whether the class of `wrapper` is known to leave observations, actions and masks unchanged."""
    for base in type(wrapper).__mro__:
        name = _get_class_name(base)
        if name in ("gymnasium.Wrapper", _VEC_WRAPPER):
            break
        if name not in _PASSIVE_WRAPPERS and _POLICY_METHODS & vars(base).keys():
            return False
    return True


def is_transform(wrapper: object) -> bool:
    """Return whether `wrapper` is one of Gymnasium's observation or action wrappers."""
    return isinstance(wrapper, gym.ObservationWrapper | gym.ActionWrapper)


class WrapperRecord:
    """The wrappers around one action space's environment, apart from the passive ones.

    Args:
        pickled_wrappers: Those that existed when the space was pickled: `is_transform` by class name.
    """

    def __init__(self, pickled_wrappers: dict[str, bool]) -> None:
        self.pickled_wrappers = pickled_wrappers

    def find_wrappers(self) -> dict[str, bool]:
        """Return `pickled_wrappers`, together with the wrappers in this process.

        An environment has no reference to its wrappers, so the garbage collector's objects are searched.
        """
        objects = gc.get_objects()
        wrapper_types = {
            object_type
            for object_type in set(map(type, objects))
            if any(
                _get_class_name(base) in ("gymnasium.Wrapper", _VEC_WRAPPER) for base in object_type.__mro__
            )
        }
        return self.pickled_wrappers | {
            type(wrapper).__name__: is_transform(wrapper)
            for wrapper in objects
            if type(wrapper) in wrapper_types and not is_passive(wrapper) and self._is_exposed_by(wrapper)
        }

    def _is_exposed_by(self, wrapper: Any) -> bool:
        attributes = vars(wrapper)  # a wrapper whose constructor raised may lack any of them
        space = (
            getattr(wrapper, "action_space", None) if "env" in attributes else attributes.get("action_space")
        )
        return get_wrapper_record(space) is self

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, bool]]]:
        return type(self), (self.find_wrappers(),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # a wrapper may expose a copy of the space


def attach_wrapper_record(space: gym.Space[Any]) -> None:
    """Give a new action space an empty `WrapperRecord`."""
    setattr(space, _ATTRIBUTE, WrapperRecord({}))


def get_wrapper_record(space: object) -> WrapperRecord | None:
    """Return the record of an action space, or `None` if a wrapper or an earlier version created it."""
    return getattr(space, _ATTRIBUTE, None)


def _get_class_name(object_type: type) -> str:
    """Return "PACKAGE.CLASS". This package cannot import Stable-Baselines3 to compare its classes."""
    return f"{str(getattr(object_type, '__module__', '')).partition('.')[0]}.{object_type.__name__}"
