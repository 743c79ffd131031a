"""Which revision of a frozen model a run is trained with."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from gap_reasoners import hub
from gap_reasoners.architectures import Language, Pretrained
from gap_reasoners.storage import runs
from gap_reasoners.storage.loading import run_folder
from gap_reasoners.storage.schema import check

_Part = TypeVar("_Part")


def pin_revision(
    part: _Part, output_directory: str | Path, source_runs: Iterable[str | Path | None]
) -> _Part:
    """Return the spec of an encoder or core with the `revision` of its frozen model, if it has such a model.

    Args:
        part: The spec.
        output_directory: That of the run. A run that is resumed keeps the revision that it records, if any.
        source_runs: The runs that give `part` its initial weights. Their revision precedes the current one.
    """
    if not isinstance(part, Pretrained | Language):
        return part
    key, name = (
        ("backbone", part.backbone)
        if isinstance(part, Pretrained)
        else ("language_model", part.language_model)
    )
    own_runs = output_directory, Path(output_directory, "reasoner")  # a policy's run holds its reasoner's
    revisions = [revision for run in own_runs for revision in _read_revisions(run, key, name)]
    revisions += [
        revision for run in source_runs if run for revision in _read_revisions(run, key, name) if revision
    ]
    return replace(part, revision=revisions[0] if revisions else hub.fetch_revision(name))


def _read_revisions(run: str | Path, key: str, name: str) -> list[str | None]:
    """Return the revision of each encoder or core in `run` whose setting `key` is the model `name`."""
    directory = run_folder(run)
    if not (directory / runs.SETTINGS).is_file():
        return []
    environments = runs.read_settings(directory).get("environments", {})
    with runs.damage(directory):
        check(environments, {}, "environments")
        for env, entry in environments.items():
            check(entry, {"blueprint": {"encoder": {}, "core": {}}}, env)
    parts = [entry["blueprint"][part] for entry in environments.values() for part in ("encoder", "core")]
    return [part.get("revision") for part in parts if part.get(key) == name]
