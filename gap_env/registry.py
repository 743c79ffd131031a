"""Datasets, sensors, saliency maps and agents by name. Ours are registered as anyone's are."""

import pkgutil
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import gymnasium

from gap_env.errors import InputError, InputWarning

if TYPE_CHECKING:
    from gap_env.agent import Agent, AgentFactory
    from gap_env.datasets.base import Dataset, Source
    from gap_env.perception.saliency import Saliency
    from gap_env.perception.sensors import Sensor

Part = TypeVar("Part")
HOW_TO_ADD = "One of your own must be registered first, in Python or with --import MODULE."


class Registry(MutableMapping[str, Part]):
    """Parts of one kind, by name. An entry "module:name" is imported when it is first looked up."""

    def __init__(self, kind: str) -> None:
        self.kind, self._entries, self._built_in = kind, dict[str, Part | str](), set[str]()

    def __setitem__(self, name: str, entry: Part | str) -> None:
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)):
            raise InputError(f"A {self.kind}'s name is made of letters, digits and -_., unlike {name!r}.")
        if name in self._built_in:
            raise InputError(f"gap-env has its own {self.kind} named {name!r}. Choose another name.")
        self._entries[name] = entry

    def __getitem__(self, name: str) -> Part:
        entry = self._entries[name]
        part: Part = pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
        return part

    def __delitem__(self, name: str) -> None:
        del self._entries[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def find(self, name: str) -> Part:
        """The part of this name. An unknown name raises an `InputError` that lists the known ones."""
        if name not in self:
            raise InputError(f"Unknown {self.kind} {name!r}. Choose from: {', '.join(self)}. {HOW_TO_ADD}")
        return self[name]

    def find_name(self, part_class: type) -> str | None:
        """Return the first name of `part_class`, or `None`. Only entries that could name it are imported."""
        for name, entry in self._entries.items():
            if (not isinstance(entry, str) or entry.endswith(part_class.__name__)) and self[
                name
            ] is part_class:
                return name
        return None

    def build(self, name: str, fields: Mapping[str, Any]) -> Any:
        """Instantiate the class `name` with `fields`. Lists, as JSON gives them, become tuples."""
        part_class: Any = self.find(name)
        return part_class(**{field: _convert_lists(value) for field, value in fields.items()})

    def mark_built_in(self) -> None:
        """Protect the names so far, since stored runs rely on what they mean."""
        self._built_in = set(self)

    def added(self) -> dict[str, Part | str]:
        """The entries that are not built in."""
        return {name: entry for name, entry in self._entries.items() if name not in self._built_in}


def _convert_lists(value: Any) -> Any:
    return tuple(map(_convert_lists, value)) if isinstance(value, list) else value


class _Datasets(Registry[Any]):
    """Each name is a Gymnasium id too."""

    def __setitem__(self, name: str, entry: Any) -> None:
        super().__setitem__(name, entry)
        if (env := environment_id(name)) not in gymnasium.registry:
            gymnasium.register(
                env,
                "gap_env.env:GlimpseEnv",
                vector_entry_point="gap_env.vector:GlimpseVectorEnv",
                kwargs={"env": env},
            )

    def __delitem__(self, name: str) -> None:
        super().__delitem__(name)
        del gymnasium.registry[environment_id(name)]


DATASETS = _Datasets("dataset")
SENSORS: "Registry[type[Sensor]]" = Registry("sensor")
SALIENCY_MAPS: "Registry[Saliency | type[Saliency]]" = Registry("saliency map")
AGENTS: "Registry[AgentFactory | type[Agent] | Agent]" = Registry("agent")
LOADERS: Registry[Callable[..., Any]] = Registry("loader")
"""The functions of higher packages that read stored runs and models."""
GROUPS: dict[str, Registry[Any]] = {
    "gap_env.datasets": DATASETS,
    "gap_env.sensors": SENSORS,
    "gap_env.saliency": SALIENCY_MAPS,
    "gap_env.agents": AGENTS,
}
"""The registries that others add to, by their entry point groups."""


def environment_id(name: str) -> str:
    """Give a dataset's Gymnasium id.

    Args:
        name: That under which it is registered, such as "SVRT".

    Returns:
        Such as "GAP-SVRT-v0".
    """
    return f"GAP-{name}-v0"


def register_dataset(name: str, load: "Callable[..., Dataset] | Source | str") -> None:
    """Make a dataset available as the environment GAP-NAME-v0.

    Args:
        name: Letters, digits and "-_.". Registering it again replaces the earlier entry.
        load: A function from a `Request` to one split, as a `Dataset`. Its other parameters become
            arguments of the environment and flags of the commands, with help from its docstring. It may
            also be a `Source`, or be named as "module:name" or as a module that holds a `SOURCE`.

    Example:
        >>> gap_env.register_dataset("Dots", lambda request: Dots(request.split, request.size))
        >>> env = gym.make("GAP-Dots-v0")
    """
    DATASETS[name] = load


def register_sensor(name: str, sensor: "type[Sensor] | str") -> None:
    """Make a sensor available as `sensor=NAME`, and let the runs that were trained with it be opened.

    Args:
        name: Letters, digits and "-_.". Runs record it.
        sensor: A frozen dataclass that subclasses `Sensor` and has a default for each field, or
            "module:name".
    """
    SENSORS[name] = sensor


def register_saliency(name: str, saliency: "Saliency | type[Saliency] | str") -> None:
    """Make a saliency map available as `saliency=NAME`, and the paper's policy on it as the agent NAME.

    Args:
        name: Letters, digits and "-_.".
        saliency: A function from a uint8 image (channel, height, width) to a non-negative map
            (height, width), a class of such callables, or "module:name".
    """
    SALIENCY_MAPS[name] = saliency


def register_agent(name: str, agent: "AgentFactory | type[Agent] | Agent | str") -> None:
    """Make an agent available wherever one is named.

    Args:
        name: Letters, digits and "-_.".
        agent: An `Agent`; a subclass that takes no arguments; a function from a `Setting` and a seed to an
            agent; or "module:name".
    """
    AGENTS[name] = agent


def register_entry_points() -> None:
    """Register what installed packages offer in the `GROUPS`. None of it is imported until it is used."""
    offered = metadata.entry_points()
    for group, registry in GROUPS.items():
        for point in offered.select(group=group):
            try:
                registry[point.name] = point.value
            except InputError as error:
                warnings.warn(f"Ignored the entry point {point.value}: {error}", InputWarning, stacklevel=1)


IMPORTED: list[str] = []
"""What `import_registrations` has been given, which worker processes import too."""


def import_registrations(module: str) -> None:
    """Import a user's module for the parts that it registers, as `--import` does.

    Args:
        module: A module's name, looked for in the working folder first, or the path of a .py file.
    """
    path = Path(module).expanduser().resolve()
    folder, name = (path.parent, path.stem) if module.endswith(".py") else (Path.cwd(), module)
    if module.endswith(".py") and not path.is_file():
        raise InputError(f"Cannot import {module}: there is no such file.")
    if not all(part and "/" not in part for part in name.split(".")):
        raise InputError(f"Cannot import {module!r}. Give a module's name, or a file that ends in .py.")
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        found = getattr(import_module(name), "__file__", None)
    except ModuleNotFoundError as error:
        raise InputError(f"Cannot import {module}: {error}.") from error
    if module.endswith(".py") and (found is None or Path(found).resolve() != path):
        raise InputError(f"Cannot import {module}: another module is named {name}. Rename the file.")
    if (recorded := str(path) if module.endswith(".py") else module) not in IMPORTED:
        IMPORTED.append(recorded)
