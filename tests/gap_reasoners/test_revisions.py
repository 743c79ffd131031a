"""A run loads the revision of a frozen model that it was trained with. The Hub is a mock in a local cache."""

import json
from dataclasses import asdict

import pytest
import safetensors.torch
import timm
import torch
from huggingface_hub import constants

from fakes import SVRT
from gap_env import InputError
from gap_env.perception.sensors import Crop
from gap_reasoners import hub, load_reasoner, train
from gap_reasoners.architectures import Language, Pretrained, Relational
from gap_reasoners.storage import runs
from gap_reasoners.storage.revisions import pin_revision
from tiny import TINY

BACKBONE, LANGUAGE_MODEL = "timm/test_resnet.r160_in1k", "mock/bert"
FIRST_COMMIT, SECOND_COMMIT = "1" * 40, "2" * 40


def save_model(name, directory, seed):
    """Write a small model with random weights, and return their sum of squares."""
    torch.manual_seed(seed)
    if name == BACKBONE:
        model = timm.create_model(name.removeprefix("timm/"))
        directory.mkdir(parents=True)
        safetensors.torch.save_file(model.state_dict(), directory / "model.safetensors")
        model.reset_classifier(0)
    else:
        transformers = pytest.importorskip("transformers")
        sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
        model = transformers.BertModel(transformers.BertConfig(vocab_size=8, **sizes))
        model.save_pretrained(directory)
    return sum_weights(model)


def sum_weights(model):
    return sum(weight.detach().square().sum().item() for weight in model.parameters())


@pytest.fixture
def push_commit(tmp_path, monkeypatch):
    """A function that moves a model's main branch to a new commit. The Hub's client is offline."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def push(name, commit):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs" / "main").write_text(commit, encoding="utf-8")
        hub._load_cached.cache_clear()
        return save_model(name, repository / "snapshots" / commit, int(commit[0]))

    yield push
    hub._load_cached.cache_clear()


def build_frozen_model(part):
    if isinstance(part, Pretrained):
        return part.build(Crop(32), 1)._backbone.model
    return part.build((4, 0), 2)._frozen[0]


def write_run(directory, encoder):
    directory.mkdir()
    entry = {"blueprint": {"encoder": encoder, "core": asdict(Relational())}}
    settings = {"format": 2, "kind": "reasoner", "environments": {"GAP-SVRT-v0": entry}}
    (directory / runs.SETTINGS).write_text(json.dumps(settings), encoding="utf-8")
    return directory


@pytest.mark.parametrize(("name", "spec_class"), [(BACKBONE, Pretrained), (LANGUAGE_MODEL, Language)])
def test_pinned_spec_loads_its_revision_after_main_moves(name, spec_class, push_commit, tmp_path):
    first_sum = push_commit(name, FIRST_COMMIT)
    pinned = pin_revision(spec_class(name), tmp_path / "run", [])
    second_sum = push_commit(name, SECOND_COMMIT)
    assert pinned.revision == FIRST_COMMIT
    assert sum_weights(build_frozen_model(pinned)) == first_sum
    assert sum_weights(build_frozen_model(spec_class(name))) == second_sum != first_sum


def test_resumed_and_source_runs_decide_the_revision(push_commit, tmp_path):
    push_commit(BACKBONE, SECOND_COMMIT)
    pinned_run = write_run(tmp_path / "pinned", {"backbone": BACKBONE, "revision": FIRST_COMMIT})
    unpinned_run, new_run = write_run(tmp_path / "unpinned", {"backbone": BACKBONE}), tmp_path / "new"
    for output_directory, source_run, expected in (
        (pinned_run, None, FIRST_COMMIT),
        (new_run, pinned_run, FIRST_COMMIT),
        (unpinned_run, None, None),
        (new_run, unpinned_run, SECOND_COMMIT),
    ):
        assert pin_revision(Pretrained(BACKBONE), output_directory, [source_run]).revision == expected


def test_model_directory_is_rejected_after_its_weights_change(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    expected_sum = save_model(LANGUAGE_MODEL, tmp_path / "model", 0)
    pinned = pin_revision(Language("~/model"), tmp_path / "run", [])
    assert sum_weights(build_frozen_model(pinned)) == expected_sum
    save_model(LANGUAGE_MODEL, tmp_path / "model", 1)
    with pytest.raises(InputError, match="has changed since the run was trained"):
        build_frozen_model(pinned)


def test_stored_run_loads_and_resumes_with_its_revision_after_main_moves(push_commit, tmp_path):
    settings = TINY | {"model": "pretrained", "backbone": BACKBONE, "out": tmp_path / "run", "resume": True}
    expected_sum = push_commit(BACKBONE, FIRST_COMMIT)
    train(SVRT, **settings)
    push_commit(BACKBONE, SECOND_COMMIT)
    for reasoner in (load_reasoner(tmp_path / "run"), train(SVRT, **settings)):
        assert sum_weights(reasoner.network.encoder._backbone.model) == expected_sum
