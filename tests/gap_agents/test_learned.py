from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gap_agents
from fakes import SVRT, Still, episode, make
from gap_agents import GridAgent, PolicyConfig, make_agent
from gap_agents import train as train_agent
from gap_agents.learned.agent import PolicyAgent
from gap_agents.learned.algorithms import ALGORITHMS
from gap_agents.learned.imitation import imitate
from gap_agents.learned.spec import PolicySpec
from gap_agents.learned.training import Contrary, Trainer, build_model
from gap_agents.sb3 import make_vec_env
from gap_env import InputError, evaluate, make_setting
from gap_env.env import GlimpseEnv
from gap_env.errors import InputWarning
from gap_env.rendering.films import step_through
from gap_env.rollout import glimpse, play_out
from gap_reasoners.storage import checkpoints, runs
from tiny import kills, tiny_reasoner


@pytest.fixture(scope="module")
def reasoner(tmp_path_factory):
    return tiny_reasoner(tmp_path_factory.mktemp("reasoner"), task="1,6", layers=1)


@pytest.fixture
def small(monkeypatch):
    for name, algorithm in ALGORITHMS.items():
        settings = algorithm.settings | {
            key: 16 for key in ("batch_size", "learning_starts") if key in algorithm.settings
        }
        monkeypatch.setitem(
            ALGORITHMS, name, replace(algorithm, envs=8 if name == "priority" else 2, settings=settings)
        )


@pytest.mark.parametrize(
    "settings",
    [
        {"algo": "ppo", "task": "1,6"},
        {"algo": "ppo", "actions": "grid", "history": 2, "periphery": "saliency", "imitate": "centres"},
        {"algo": "recurrent-ppo", "periphery": "thumbnail", "imitate": "saliency"},
        {"algo": "sac", "actions": "relative", "imitate": "grid"},
        {"algo": "dqn", "imitate": "saliency", "reward": "final"},
    ],
    ids=str,
)
def test_a_trained_policy_is_stored_without_pickle_and_acts_at_any_budget(
    settings, small, reasoner, tmp_path
):
    options = PolicyConfig(
        env=SVRT, out=tmp_path, reasoner=reasoner, steps=32, val_size=6, imitation_steps=2, **settings
    )
    metrics = train_agent(options).metrics
    assert {path.suffix for path in tmp_path.iterdir() if "tfevents" not in path.name} - {""} == {
        ".json",
        ".safetensors",
    }
    setting = replace(options.setting("val"), dataset=options.validation())
    assert evaluate(setting, make_agent(tmp_path, setting)).accuracy == metrics["val_accuracy"]
    assert "validation/scanpaths" in EventAccumulator(str(tmp_path)).Reload().Tags()["images"]

    agent = make_agent(tmp_path, make_setting(SVRT, 6, glimpses=4, reasoner=reasoner))
    needs = {"actions": agent.actions, "periphery": agent.periphery, "history": agent.history}
    env = make(task=6, glimpses=4, reasoner=reasoner, **needs)
    online = episode(env, agent, options={"index": 1})[-1][0]["scanpath"][:, :2]
    np.testing.assert_allclose(online, play_out(env.setting, agent, np.arange(3)).where[1], atol=1e-4)


def test_ppo_learns_where_to_look(tmp_path):
    options = PolicyConfig(
        env=SVRT, task="6", algo="ppo", fovea=None, out=tmp_path, glimpses=4, steps=14_000, val_size=100
    )
    train_agent(options)
    setting = options.setting("test", 400)
    learned, paper = (
        evaluate(setting, make_agent(name, setting)).accuracy for name in (tmp_path, "saliency")
    )
    assert learned > paper + 0.05


@pytest.mark.parametrize(("algo", "steps"), [("priority", 20_000), ("ppo", 30_000)])
def test_default_training_learns_to_beat_the_best_blind_agent(algo, steps, tmp_path):
    agent = gap_agents.train(SVRT, algo=algo, glimpses=4, steps=steps, val_size=50, out=tmp_path)
    learned, blind = (evaluate(SVRT, name, glimpses=4, size=400).accuracy for name in (agent, "prior"))
    assert agent.periphery == "retinal" and learned > blind + 0.15


def test_imitation_copies_a_scanpath(small):
    setting = make_setting(SVRT, glimpses=2, reasoner=None)
    policy = build_model(PolicySpec.of("ppo", setting), setting, 1e-3, 0).policy
    list(imitate(policy, GridAgent(), setting, 80, 0))
    assert (
        np.abs(play_out(setting, PolicyAgent(policy), np.arange(4)).where - [[-0.5, 0], [0.5, 0]]).max()
        < 0.15
    )


def test_alternating_stores_a_changed_reasoner_that_knows_its_policy(small, reasoner, tmp_path):
    flags = {"glimpses": 3, "steps": 32, "val_size": 6, "rounds": 2, "reasoner_steps": 2}
    train_agent(PolicyConfig(env=SVRT, out=tmp_path / "a", reasoner=reasoner, **flags))
    (tmp_path / "a").rename(tmp_path / "b")
    adapted, first = (
        make_setting(SVRT, reasoner=name).reasoner for name in (tmp_path / "b/reasoner", reasoner)
    )
    assert (adapted.agent, adapted.glimpses) == (str(tmp_path / "b"), 3)
    assert not all(map(torch.equal, adapted.network.head.parameters(), first.network.head.parameters()))


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_a_resumed_run_has_all_that_was_saved_and_takes_only_the_steps_left(
    algo, small, reasoner, tmp_path, monkeypatch
):
    options = PolicyConfig(env=SVRT, out=tmp_path, reasoner=reasoner, algo=algo, steps=96, val_size=2)
    save, saves, updates = Trainer._save, [], []

    def watched(trainer):
        save(trainer)
        tensors = safetensors.torch.load_file(tmp_path / runs.CHECKPOINT)
        saves.append((trainer.model.num_timesteps, runs.encode(tensors | {"random": torch.zeros(1)})))
        updates.append(trainer.model._n_updates)
        if trainer.model.num_timesteps >= 32 and not options.resume:
            raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "_save", watched)
    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    with pytest.raises(KeyboardInterrupt):
        train_agent(options)
    stop, options = len(saves), replace(options, resume=True)
    metrics = train_agent(options).metrics
    assert saves[stop] == saves[stop - 1] and saves[-1][0] == 96 and updates[stop - 1] and updates[-1]
    if algo in ("sac", "dqn"):  # the replay buffer is filled first
        assert not any(updates[stop : stop + 8])
    assert train_agent(options).metrics == metrics


def test_a_kill_in_imitation_or_any_round_repeats_no_finished_stage(small, reasoner, tmp_path, monkeypatch):
    flags = {"imitate": "grid", "imitation_steps": 2, "rounds": 2, "reasoner_steps": 2, "steps": 0}
    options = PolicyConfig(env=SVRT, out=tmp_path / "run", reasoner=reasoner, val_size=1, **flags)
    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with kills(options.out) as copies:
        train_agent(options)

    def stage(folder):
        outer, inner = (checkpoints.read_progress(each) or {} for each in (folder, folder / "reasoner"))
        done = [outer.get(key) for key in ("imitated", "learned", "adapted")]
        return *done, inner.get("step"), bool(runs.finished(folder / "reasoner"))

    stages = {stage(copy): copy for copy in copies}
    assert len(stages) > 10
    for copy in stages.values():
        train_agent(replace(options, out=copy, resume=True))
        # With no steps of reinforcement learning, nothing is lost, so the weights tell of any repeat.
        for name in (runs.WEIGHTS, f"reasoner/{runs.WEIGHTS}"):
            assert (copy / name).read_bytes() == (options.out / name).read_bytes()


def test_the_control_is_rewarded_for_wrong_answers(reasoner):
    envs = Contrary(make_vec_env(SVRT, 8, seed=0, glimpses=1, reasoner=reasoner))
    envs.reset()
    _, rewards, _, infos = envs.step(np.zeros((8, 2)))
    assert rewards.any() and rewards.tolist() == [-info["is_success"] for info in infos]


@pytest.mark.parametrize("sensor", ["log-polar-fine", "multi-scale"])
def test_the_grid_scorer_remembers_ink_where_it_lies(sensor, small):
    image = np.zeros((1, 128, 128), np.uint8)
    image[:, 42:46, 82:86] = 255  # in row 5, column 10 of the grid
    env = GlimpseEnv(Still(image), reasoner=None, sensor=sensor, actions="grid", history=2)
    env.reset()
    observation = [env.step(cell)[0] for cell in (6 * 16 + 8, 15 * 16)][-1]
    scorer = (
        build_model(PolicySpec.of("ppo", env.setting), env.setting, 1e-3, 0)
        .policy.cpu()
        .features_extractor.scorer
    )
    remembered = scorer._remembered(
        *(torch.tensor(observation[key])[None] for key in ("glimpse", "scanpath"))
    )
    assert remembered.argmax() == 5 * 16 + 10


def test_a_policy_that_does_not_fit_is_refused(tmp_path):
    train_agent(PolicyConfig(env=SVRT, periphery=None, out=tmp_path, steps=0, val_size=1))
    with pytest.raises(InputError, match="trained on images of shape"):
        make_agent(tmp_path, make_setting("GAP-RAVEN-v0", reasoner=None))
    with pytest.raises(InputError, match="dqn takes peaks or saccade or grid actions"):
        PolicySpec.of("dqn", make_setting(SVRT, reasoner=None))


def test_a_policy_sees_through_its_own_sensor_and_the_reasoner_through_the_environments(tmp_path):
    train_agent(PolicyConfig(env=SVRT, periphery=None, out=tmp_path, steps=0, val_size=1))
    usual, cropped = (
        make_setting(SVRT, split="val", glimpses=4, sensor=s, reasoner=None) for s in (None, "crop")
    )
    with pytest.warns(InputWarning, match="sees through LogPolarFine"):
        agent = make_agent(tmp_path, cropped)
    own, other = (glimpse(setting, agent, np.arange(6))[0] for setting in (usual, cropped))
    assert np.array_equal(own.where, other.where) and other.what.shape[3:] == cropped.sensor.shape(1)
    *_, shown = step_through(cropped, "learned", agent, [5])
    assert shown.ended and np.array_equal(shown.episodes.where, own.where[5])
