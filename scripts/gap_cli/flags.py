"""A config's fields, and its dataset's options, as command-line flags."""

import dataclasses
import inspect
import operator
import typing
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

import docstring_parser
import tyro

from gap_env import DATASETS, environment_id
from gap_env.datasets import env_of, find_source

IMPORT_HELP = "--import MODULE first runs a module or a .py file that registers parts of your own."
_OPTION = "option_"
"""How the flag of a dataset's option begins, if the command has a flag of that name itself."""


def parse(
    config: type,
    arguments: Sequence[str],
    program: str,
    without: Collection[str] = (),
    defaults: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The keywords for a config that these arguments give. Flags that are left out are not among them.

    A field that takes a name or an object is given the name, and one that takes only objects has no flag.
    The dataset that the arguments name adds its own options. Fields in the config's `POSITIONAL`, by default
    `env`, take no dashes. `defaults` replace those of the config's fields.
    """
    hints, helps = typing.get_type_hints(config), _helps(*reversed(config.__mro__[:-1]))
    positional, flags = getattr(config, "POSITIONAL", ("env",)), {}
    for field in dataclasses.fields(config):
        if field.name not in without and (kind := _from_text(hints[field.name])):
            kind = Annotated[kind, tyro.conf.Positional] if field.name in positional else kind
            flags[field.name] = _flag(
                field.name, kind, helps, (defaults or {}).get(field.name, field.default)
            )
    options = _options(arguments, hints) if "options" in hints else {}
    parser = dataclasses.make_dataclass("Flags", [*flags.values(), *options.values()], kw_only=True)
    description = f"{inspect.cleandoc(config.__doc__ or '').strip()}\n\n{IMPORT_HELP}"
    arguments = _normalize_none(
        arguments, {flag: hint for flag, hint, _ in [*flags.values(), *options.values()]}
    )
    given = vars(tyro.cli(parser, args=arguments, prog=program, description=description))
    chosen = {name: value for name, (flag, *_) in options.items() if (value := given[flag]) is not None}
    keywords = {name: given[name] for name, (*_, field) in flags.items() if given[name] != field.default}
    return keywords | ({"options": chosen} if chosen else {})


def _normalize_none(arguments: Sequence[str], hints: Mapping[str, Any]) -> list[str]:
    """Return `arguments` with "none" in any letter case spelled "None", for flags that take no free text."""
    member_types = {name: set(get_args(get_args(hint)[0])) for name, hint in hints.items()}
    nullable = {
        name for name, members in member_types.items() if NoneType in members and not members & {str, Path}
    }
    normalized = []
    for previous, argument in pairwise(["", *arguments]):
        flag, separator, value = argument.rpartition("=")
        name = (flag if separator else previous).removeprefix("--").replace("-", "_")
        normalized.append(
            f"{flag}{separator}None" if name in nullable and value.lower() == "none" else argument
        )
    return normalized


def option_help(env: str) -> dict[str, str]:
    """What each of a dataset's own options is for."""
    source = find_source(env)
    helps = _helps(getattr(source.load, "func", source.load))  # a partial's are its function's
    return {name: helps.get(name, "") for name in source.options}


def _options(arguments: Sequence[str], taken: Collection[str]) -> dict[str, tuple[str, Any, Any]]:
    known = set(map(environment_id, DATASETS))
    if (env := next((each for each in arguments if env_of(each) in known), None)) is None:
        return {}
    source, helps, flags = find_source(env), option_help(env), {}
    parameters = inspect.signature(source.load, eval_str=True).parameters
    for name, parameter in ((name, parameters[name]) for name in source.options):
        hint = None if parameter.annotation is parameter.empty else parameter.annotation
        guess = str if parameter.default in (None, parameter.empty) else type(parameter.default)
        if kind := _from_text(hint or guess):
            flag = _OPTION + name if name in taken else name
            flags[name] = _flag(flag, kind | None, {flag: f"{env_of(env)}: {helps[name]}"}, None)
    return flags


def _flag(name: str, kind: Any, helps: dict[str, str], default: Any) -> tuple[str, Any, Any]:
    return name, Annotated[kind, tyro.conf.arg(help=helps.get(name, ""))], dataclasses.field(default=default)


def _helps(*documented: Any) -> dict[str, str]:
    """From the docstrings of functions' arguments and of classes' fields. The last one's hold."""
    parameters = [each for part in documented for each in docstring_parser.parse_from_object(part).params]
    return {each.arg_name: " ".join((each.description or "").split()) for each in parameters}


def _from_text(hint: Any) -> Any:
    """The part of a type that text can give, or `None`. Where any text will do, it stays text."""
    members = get_args(hint) if get_origin(hint) in (typing.Union, UnionType) else (hint,)
    plain = [
        each
        for each in members
        if each in (str, int, float, bool, Path) or get_origin(each) in (Literal, tuple)
    ]
    if str in plain:
        plain = [Path if set(members) - {NoneType} == {str, Path} else str]
    return reduce(operator.or_, plain + [NoneType] * (NoneType in members)) if plain else None
