"""Checks of stored JSON against type annotations, so that a wrong value is named before anything uses it."""

import dataclasses
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal

Kinds = Mapping[Any, Mapping[str, type]]
"""For a type that stands for several dataclasses, each of them by the `name` that is stored with it."""

_WORDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


class Mismatch(Exception):
    """Stored data is not of the expected form."""


def check(value: Any, expected: Any, where: str, kinds: Kinds = types.MappingProxyType({})) -> None:
    """Raise `Mismatch` unless `value` has the `expected` form. `where` names it in the message.

    A form is a type annotation, or a dict of forms for an object that must have at least those keys. A
    dataclass stands for an object with its fields, and a tuple for a list.
    """
    origin, arguments = typing.get_origin(expected) or expected, typing.get_args(expected)
    if isinstance(expected, dict):
        _require(isinstance(value, dict), value, "an object", where)
        for key, form in expected.items():
            if key not in value:
                raise Mismatch(f"{where} has no {key}")
            check(value[key], form, key, kinds)
    elif origin in kinds:
        check(value, {"name": str}, where)
        if kind := kinds[origin].get(value["name"]):  # whoever builds it names the choices for any other
            check({key: each for key, each in value.items() if key != "name"}, kind, where, kinds)
    elif dataclasses.is_dataclass(origin):
        _check_fields(value, origin, where, kinds)
    elif origin in (typing.Union, types.UnionType):
        forms = [form for form in arguments if form is not type(None)]
        if len(forms) == 1 and (value is not None or len(forms) == len(arguments)):
            check(value, forms[0], where, kinds)
    elif origin is Literal:
        _require(value in arguments, value, f"one of {', '.join(map(str, arguments))}", where)
    elif origin in (tuple, list):
        _require(isinstance(value, list), value, "a list", where)
        forms = list(arguments) if origin is tuple and ... not in arguments else [arguments[0]] * len(value)
        _require(len(forms) == len(value), value, f"a list of {len(forms)}", where)
        for each, form in zip(value, forms, strict=True):
            check(each, form, f"an item of {where}", kinds)
    elif origin is dict:
        check(value, {}, where)
        for key, each in value.items():
            check(each, arguments[1], key, kinds)
    elif origin in _WORDS:
        _require(
            type(value) in ((int, float) if origin is float else (origin,)), value, _WORDS[origin], where
        )


def _check_fields(value: Any, kind: Any, where: str, kinds: Kinds) -> None:
    check(value, {}, where)
    hints, fields = typing.get_type_hints(kind), dataclasses.fields(kind)
    if unknown := sorted(value.keys() - {field.name for field in fields}):
        raise Mismatch(f"{where} has the unknown setting {unknown[0]}")
    needed = [
        field.name
        for field in fields
        if field.name in value or field.default is field.default_factory is dataclasses.MISSING
    ]
    check(value, {name: hints[name] for name in needed}, where, kinds)


def _require(holds: bool, value: Any, wanted: str, where: str) -> None:
    if not holds:
        raise Mismatch(f"{where} must be {wanted}, not {value!r:.60}")
