"""With small real models, which are downloaded."""

import json

import pytest
import safetensors.torch
import torch

from fakes import SVRT
from gap_cli.train import Train, train
from gap_env import InputError, evaluate
from gap_env.perception.sensors import Crop
from gap_reasoners import hub
from gap_reasoners.architectures import Language, ResNet

SMALL = {"env": SVRT, "train_size": 16, "val_size": 4, "batch": 16, "flips": False}


def require(load, name):
    pytest.importorskip("transformers")
    try:
        return load(name)
    except InputError as error:
        if isinstance(error.__cause__, OSError):
            pytest.skip(f"{name} cannot be downloaded here")
        raise


def check_learns(out, **flags):
    train(Train(out=out, **SMALL | flags))
    assert evaluate(SVRT, task=flags["task"], reasoner=out, split="train", size=16).accuracy > 0.8
    assert (out / "weights.safetensors").stat().st_size < 6e6  # the frozen models have 45 MB or more


@pytest.mark.parametrize("name", ["timm/resnet18.a1_in1k", "facebook/dinov2-small"])
def test_a_reasoner_learns_on_a_frozen_encoder_whose_weights_are_not_stored(name, tmp_path):
    model = require(hub.backbone, name).model
    before = [weight.clone() for weight in model.state_dict().values()]
    check_learns(tmp_path / "run", task="2", model="pretrained", backbone=name, steps=60)
    assert all(map(torch.equal, before, model.state_dict().values()))


def test_a_frozen_language_model_serves_as_the_core(tmp_path):
    model = require(hub.transformer, Language.language_model)
    check_learns(tmp_path / "run", task="2", core="language", glimpses=2, steps=20)
    assert all(weight.grad is None for weight in model.parameters())


def test_a_pretrained_resnet_begins_with_imagenets_weights():
    model = require(hub.backbone, "timm/resnet18.a1_in1k").model
    encoder = ResNet(depth=2, pretrained=True).build(Crop(32), 3)
    assert not torch.equal(encoder.trunk[1].conv2.weight, model.layer1[1].conv2.weight)
    encoder.begin()
    assert torch.equal(encoder.trunk[1].conv2.weight, model.layer1[1].conv2.weight)


def test_a_model_folder_with_its_own_code_or_a_pickle_is_refused(tmp_path):
    transformers = pytest.importorskip("transformers")
    own, pickled = tmp_path / "own", tmp_path / "pickled"
    config = transformers.GPT2Config(n_layer=1, n_embd=8, n_head=1, vocab_size=8)
    config.save_pretrained(pickled)
    torch.save(transformers.GPT2Model(config).state_dict(), pickled / "pytorch_model.bin")
    own.mkdir()
    classes = {"AutoConfig": "mine.Config", "AutoModel": "mine.Model"}
    (own / "config.json").write_text(json.dumps({"model_type": "mine", "auto_map": classes}))
    (own / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    safetensors.torch.save_file({}, own / "model.safetensors")
    for folder in (own, pickled):
        with pytest.raises(InputError, match="Cannot load the model"):
            hub.transformer(str(folder))
    assert not (tmp_path / "ran").exists()
