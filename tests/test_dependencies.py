"""The tests run on the versions that users get."""

import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement


def test_extras_put_no_upper_bound_on_pillow():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))[
        "project"
    ]
    extras = [Requirement(line) for lines in project["optional-dependencies"].values() for line in lines]
    distributions = {
        distribution.name.lower(): distribution for distribution in reversed([*metadata.distributions()])
    }
    for extra in extras:
        if extra.name in distributions and distributions[extra.name].version not in extra.specifier:
            pytest.skip(f"the installed {extra.name} does not satisfy pyproject.toml")
    bounds = {
        name: str(requirement)
        for name, distribution in distributions.items()
        for requirement in map(Requirement, distribution.requires or ())
        if requirement.name.lower() == "pillow"
        and not requirement.marker
        and "999" not in requirement.specifier
    }
    assert bounds == {}
