"""Output files under the conditions of Windows, macOS and a full disk."""

import ast
import errno
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

from commands import refusal, said
from fakes import SVRT, Recorder, Still
from gap_cli.reproduce import Reproduce, reproduce
from gap_cli.reproduce.grids import Grid
from gap_env import InputError, Problem, Task, evaluate, generate, outputs, render
from gap_env.datasets import export
from gap_env.datasets.cache import cached
from gap_reasoners import predict
from gap_reasoners.storage import runs
from tiny import tiny_reasoner

METADATA_NAMES = [".DS_Store", "._train", "Thumbs.db", "desktop.ini"]


def lock_files(monkeypatch, function_name, failure_count):
    """Make `os.FUNCTION_NAME` fail so many times for each path, as Windows does while a file is open."""
    function, failed_paths = getattr(os, function_name), []

    def fail_or_call(path, *arguments, **keywords):
        if os.path.lexists(path) and failed_paths.count(path) < failure_count:
            failed_paths.append(path)
            raise PermissionError(errno.EACCES, "Access is denied")
        return function(path, *arguments, **keywords)

    monkeypatch.setattr(os, function_name, fail_or_call)
    monkeypatch.setattr(outputs, "_RETRY_DELAYS", (0, 0, 0))
    return failed_paths


def test_training_retries_refused_replacements(tmp_path, monkeypatch):
    failed_paths = lock_files(monkeypatch, "replace", 1)
    tiny_reasoner(tmp_path, agent="grid", model="abstractor")
    assert runs.finished(tmp_path) and len(failed_paths) >= 4


def test_finishing_a_run_retries_a_refused_deletion(tmp_path, monkeypatch):
    (tmp_path / runs.CHECKPOINT).touch()
    failed_paths = lock_files(monkeypatch, "unlink", 2)
    runs.finish(tmp_path, {})
    assert failed_paths and outputs.list_entries(tmp_path) == {runs.METRICS}


def test_generate_and_the_cache_retry_refused_moves(tmp_path, monkeypatch):
    monkeypatch.setenv("GAP_ENV_CACHE", str(tmp_path / "cache"))
    failures = [lock_files(monkeypatch, name, 2) for name in ("rename", "replace")]
    generate(SVRT, size=2, out=tmp_path / "out")
    cached("toy", 1, "entry", lambda: {"values": np.arange(2)})
    assert all(failures) and len(list(tmp_path.glob("out/**/*.png"))) == 2
    assert cached("toy", 1, "entry", pytest.fail)["values"].tolist() == [0, 1]


def test_write_whole_names_a_file_that_stays_locked_and_keeps_its_content(tmp_path, monkeypatch):
    (path := tmp_path / "weights").write_bytes(b"old")
    lock_files(monkeypatch, "replace", 99)
    with pytest.raises(InputError, match="weights: Access is denied") as caught:
        outputs.write_whole(path, b"new")
    assert path.read_bytes() == b"old"
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)  # as a worker sends it


def generate_while_file_appears(monkeypatch, output_directory, name):
    write_image = export.write_image

    def write_both(path, image):
        output_directory.mkdir(exist_ok=True)
        (output_directory / name).write_bytes(b"theirs")
        write_image(path, image)

    monkeypatch.setattr(export, "write_image", write_both)
    generate(Still(np.zeros((1, 8, 8), np.uint8)), out=output_directory)


@pytest.mark.parametrize("name", [".DS_Store", "notes.txt"])
@pytest.mark.parametrize("subdirectory", ["", "new"])
def test_generate_keeps_its_output_when_another_file_appears(name, subdirectory, tmp_path, monkeypatch):
    generate_while_file_appears(monkeypatch, output_directory := tmp_path / subdirectory, name)
    assert {path.name for path in output_directory.iterdir()} == {name, "train"}
    assert (output_directory / "train/no/000000.png").is_file()


def test_generate_renames_its_output_when_its_name_is_taken(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"The output is .*out-2"):
        generate_while_file_appears(monkeypatch, tmp_path / "out", "train")
    assert (tmp_path / "out/train").read_bytes() == b"theirs"
    assert (tmp_path / "out-2/train/no/000000.png").is_file()


def test_generate_rejects_classes_that_the_file_system_merges(tmp_path, monkeypatch):
    class Letters(Still):
        tasks, size = (Task("Letters", "1", ("a", "A")),), 2

        def problem(self, index):
            return Problem([self.image], index)

    exists = Path.exists
    monkeypatch.setattr(Path, "exists", lambda path: exists(path.parent / "a" if path.name == "A" else path))
    with pytest.raises(InputError, match="'A' would share a directory"):
        generate(Letters(np.zeros((1, 8, 8), np.uint8)), out=tmp_path / "out")


@pytest.mark.parametrize("resume", [False, True])
def test_run_directory_may_hold_file_manager_metadata(resume, tmp_path):
    for name in [*METADATA_NAMES, *[".lock"] * resume]:
        (tmp_path / name).touch()
    with runs.writing(tmp_path, "reasoner", {}, resume):
        assert runs.read_settings(tmp_path)["kind"] == "reasoner"


def test_output_paths_expand_the_home_directory(tmp_path, monkeypatch, capsys):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    arguments = {"size": 2, "glimpses": 1, "reasoner": Recorder()}
    generate(SVRT, size=2, out="~/images")
    evaluation = evaluate(SVRT, "grid", **arguments)
    evaluation.to_csv("~/problems.csv")
    evaluation.scanpath_table("~/scanpaths.csv")
    evaluation.to_csv("~backup.csv")
    assert render(SVRT, "grid", "~/episode.png", **arguments) == home / "episode.png"
    assert Path(predict("shipped", "~/images", task=1, out="~/answers")[0].picture).parent == home / "answers"
    said(capsys, "generate", SVRT, "--size=2", "--out=~/more")
    monkeypatch.setattr(Reproduce, "grid", lambda self: Grid("", "", [], [], 1))
    reproduce(Reproduce(name="svrt", out=Path("~/tables")))
    assert outputs.list_entries(tmp_path) == {"home", "~backup.csv"}
    assert outputs.list_entries(home) >= {
        "images",
        "problems.csv",
        "scanpaths.csv",
        "episode.png",
        "more",
        "tables",
    }
    assert "already exists" in refusal(capsys, "evaluate", SVRT, "--csv=~/problems.csv")


@pytest.mark.parametrize(
    ("arguments", "expected_path"),
    [
        (["evaluate", SVRT, "--size", 1, "--agent", "grid", "--csv", "new/table.csv"], "new/table.csv"),
        (["evaluate", SVRT, "--size", 1, "--agent", "grid", "--scanpaths", "table.csv"], "table.csv"),
        (["train", SVRT, "--steps", 1, "--val-size", 1, "--model", "abstractor", "--out", "run"], "to run"),
    ],
)
def test_full_disk_error_names_the_output(arguments, expected_path, tmp_path, monkeypatch, capsys):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", fail)
    assert refusal(capsys, *arguments).startswith(f"Cannot write {Path(expected_path)}: No space left")
    assert not [path for path in tmp_path.rglob("[!.]*") if path.is_file()]


def test_every_text_file_is_opened_with_an_explicit_encoding():
    root, locations = Path(__file__).parents[1], []
    for package in ("gap_env", "reasoners", "agents", "scripts", "examples", "benchmarks"):
        for path in (root / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Call) and uses_locale_encoding(node):
                    locations.append(f"{path.relative_to(root)}:{node.lineno}")
    assert locations == []


def uses_locale_encoding(call):
    function = ast.unparse(call.func)
    is_binary = any(
        getattr(argument, "value", None) in ("rb", "wb", "ab", "xb", "r+b") for argument in call.args
    )
    opens_text = function.rpartition(".")[2] in ("open", "read_text", "write_text") and not is_binary
    has_encoding = any(keyword.arg == "encoding" for keyword in call.keywords)
    return opens_text and not has_encoding and not function.endswith(("Image.open", "os.open"))
