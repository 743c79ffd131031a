"""An environment's Gymnasium spec, with arguments that survive `EnvSpec.to_json` and `from_json`."""

from collections.abc import Mapping
from dataclasses import asdict, is_dataclass, replace
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from gap_env.errors import InputError
from gap_env.registry import SALIENCY_MAPS, SENSORS, Registry

_REGISTRIES: dict[str, Registry[Any]] = {"sensor": SENSORS, "saliency": SALIENCY_MAPS}


class SerializableSpec:
    """A descriptor for the attribute `spec`, which `gym.make` assigns.

    `to_json` keeps a dataclass's fields and drops its class. So the spec holds a sensor or saliency map of a
    registered class as the dict {"name": NAME, **fields}, which `decode_argument` reads.
    """

    def __get__(self, env: object, owner: type | None = None) -> EnvSpec | None:
        return getattr(env, "_spec", None)

    def __set__(self, env: Any, spec: EnvSpec | None) -> None:
        env._spec = spec and replace(
            spec, kwargs={name: _encode_argument(name, value) for name, value in spec.kwargs.items()}
        )


def _encode_argument(argument: str, value: Any) -> Any:
    if argument in ("data", "reasoner") and isinstance(value, Path):
        return str(value.absolute())
    if argument in _REGISTRIES and is_dataclass(value) and not isinstance(value, type):
        name = _REGISTRIES[argument].find_name(type(value))
        return {"name": name, **asdict(value)} if name else value
    return value


def decode_argument(argument: str, value: Any) -> Any:
    """Build the "sensor" or "saliency" `argument` from a dict of its name and fields. Others pass through."""
    if not isinstance(value, Mapping):
        return value
    registry, fields = _REGISTRIES[argument], dict(value)
    if "name" not in fields:
        raise InputError(
            f"{argument}={value!r:.80} has no 'name'. Add one of: {', '.join(registry)}. A spec records the "
            f"name of a class that is registered with gap_env.register_{argument}."
        )
    try:
        return registry.build(fields.pop("name"), fields)
    except TypeError as error:
        raise InputError(f"{argument}={value!r:.80} is not valid: {error}.") from error
