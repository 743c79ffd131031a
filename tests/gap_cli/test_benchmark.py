import csv
import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fakes import SVRT, Ragged, Recorder
from gap_agents import BenchmarkConfig, PolicyConfig, benchmark
from gap_agents import train as train_agent
from gap_agents.benchmarking import figures, intervals, page, tables
from gap_agents.benchmarking.cells import Scorer
from gap_env import InputError, Problem, Task
from gap_reasoners.storage import runs
from tiny import tiny_reasoner


def test_intervals_cover_the_truth_about_95_times_in_100():
    rng, hits = np.random.default_rng(0), []
    for _ in range(400):
        ease = rng.uniform(0.5, 0.9, 300)
        better, worse = (
            rng.random((3, 300)) < ease + 0.05 + rng.normal(0, 0.02, (3, 1)),
            rng.random((1, 300)) < ease,
        )
        checks = [
            (intervals.accuracy(worse * 1.0), 0.7),
            (intervals.difference(better * 1.0, worse * 1.0), 0.05),
        ]
        hits.append([interval.low <= truth <= interval.high for interval, truth in checks])
    assert np.all((np.mean(hits, 0) > 0.92) & (np.mean(hits, 0) < 0.995))


def test_pairing_narrows_an_interval_and_a_perfect_score_still_has_one():
    scores = np.arange(200.0)[None] % 2
    assert intervals.difference(scores, scores).high < 0.02 < intervals.accuracy(scores).high - 0.5
    assert intervals.accuracy(np.ones((1, 50))).low < 0.95


def test_the_outputs_agree_and_keep_names_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "@<b>$x^$[red]"
    tiny_reasoner("own", task="1,6")
    tiny_reasoner("paper", task="1,6", model="abstractor", glimpses=3)
    train_agent(PolicyConfig(env=SVRT, task="1,6", reasoner="own", out=Path(name), steps=0, val_size=1))
    agents = ("saliency", name, "both=grid,centres")
    options = BenchmarkConfig(
        env=SVRT, task="1,6", out=Path("out"), agents=agents, budgets=(2, 3), size=20, reasoners=("paper",)
    )
    benchmark(replace(options, reasoner="own"))

    rows = json.loads(Path("out/results.json").read_text())["rows"]
    cells = {(row["reasoner"], row["agent"], row["glimpses"], row["task"]): row for row in rows}
    assert len(cells) == 3 * (7 * 2 + 7)  # the paper's reasoner takes one budget
    both, saliency = cells["own", "both", 3, "all"], cells["own", "saliency", 3, "all"]
    assert len(both["seeds"]) == 2 and saliency["sees"] == "the whole image"
    assert both["sees"] == "nothing; or the whole image"
    assert both["gain"] == pytest.approx(both["accuracy"] - saliency["accuracy"])
    with Path("out/results.csv").open(encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file))
    assert [float(row["accuracy"]) for row in table] == [row["accuracy"] for row in rows]
    assert f"'{name}" in {row["agent"] for row in table}
    html = Path("out/report.html").read_text(encoding="utf-8")
    assert "<b>" not in html and "&lt;b&gt;" in html and "Task 6: The original layout leaks" in html
    assert set(re.findall(r'(?:src|href)="(\w+)', html)) == {"data"}


def test_names_of_tasks_classes_and_files_stay_text():
    names = ["=1+1", " +A1", "\t-2", "a;@SUM(A1)", '"><script>', "\uff1dA1"]
    data = Ragged()
    data.tasks = tuple(Task("Ragged", name, ("<i>", "=b", "c"), caveat="<img src=x>") for name in names)
    data.problem = lambda index: Problem(Ragged().problem(0).panels, 0, index % len(names))
    reasoner = Recorder()
    reasoner.name = "=cmd|' /C calc'!A0"
    results = benchmark(data, reasoner=reasoner, agents=["@x=grid", "<i>=grid"], budgets=[1], seeds=1)
    results = replace(results, title="</title><u>")
    assert not re.search("<(script|img src=x|i|u)>", page.build(results, figures.draw(results)))
    sheet, problems = (
        tables.files(results)[name].decode("utf-8-sig").splitlines()
        for name in ("results.csv", "problems.csv")
    )
    assert {row["task"].replace("'", "") for row in csv.DictReader(sheet)} == {"all", *names}
    for delimiter in ",;\t":
        for cell in (
            cell.strip() for row in csv.reader(sheet + problems, delimiter=delimiter) for cell in row
        ):
            assert not cell.startswith(tuple("=+-@\uff1d")) or re.fullmatch(r'-[\d.e-]+[]"]*', cell)


@pytest.mark.parametrize("kind", ["class", "numbers"])
def test_soft_scores_and_numbers_are_averaged(kind):
    data, target = Ragged(), np.array([0.3, 0.9], np.float32)
    data.tasks = (
        Task("Ragged", "soft", ("a", "b") * (kind == "class"), kind, numbers=2 * (kind != "class")),
    )
    data.problem = lambda index: Problem(Ragged().problem(2 * index).panels, 1, target=target)
    reasoner = SimpleNamespace(believe=lambda sequence: np.tile([0.3, 0.7], (len(sequence.task), 1)))
    results = benchmark(data, reasoner=reasoner, seeds=2)
    assert results.agents == [
        "saliency",
        "centres",
        "centres-only",
        "learned",
        "grid",
        "random",
        "stationary",
    ]
    for mean, low, high in (row.accuracy for row in results.rows):
        assert (
            mean == pytest.approx(0.9 if kind == "class" else np.exp(-0.02)) and 0.8 < low < mean < high <= 1
        )
    assert ("Answers are numbers" in page.build(results, figures.draw(results))) == (kind == "numbers")


def test_the_usual_agents_include_the_reasoners_own(tmp_path, no_figures):
    run = tiny_reasoner(tmp_path / "run", sensor="crop", agent="saliency:5")
    results = benchmark(BenchmarkConfig(env=SVRT, reasoner=run, size=2, out=tmp_path / "out"))
    usual = ["centres", "centres-only", "learned", "grid", "random", "stationary", "prior"]
    assert results.agents == ["saliency", "saliency:5", *usual]


def test_only_missing_cells_are_run_and_nothing_else_is_overwritten(tmp_path, monkeypatch, no_figures):
    run, scored, score = tiny_reasoner(tmp_path / "run"), [], Scorer.__call__
    options = BenchmarkConfig(
        env=SVRT,
        reasoner=run,
        agents=("grid", "mixture"),
        budgets=(2,),
        size=8,
        figures=(),
        out=tmp_path / "whole",
    )
    benchmark(options)

    def interrupted(scorer, cell):
        scored.append(cell)
        if len(scored) == 5:
            raise KeyboardInterrupt
        return score(scorer, cell)

    monkeypatch.setattr(Scorer, "__call__", interrupted)
    options = replace(options, out=tmp_path / "broken")
    with pytest.raises(KeyboardInterrupt):
        benchmark(options)
    again = replace(options, resume=True)
    refusals = [
        (options, "add --resume"),
        (replace(again, size=9), "size was 8, not 9"),
        (replace(again, out=Path(run)), "nothing is overwritten"),
        (replace(again, out=tmp_path), "nothing is overwritten"),
    ]
    for each, cause in refusals:
        with pytest.raises(InputError, match=cause):
            benchmark(each)
    next((options.out / "cells").iterdir()).write_bytes(b"damaged")
    benchmark(again)
    assert len(scored) == 9 + 2  # the interrupted cell and the damaged one came twice
    for name in ("results.json", "results.csv", "problems.csv", "report.html"):
        assert (options.out / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    Path(tiny_reasoner(tmp_path / "other", seed=1), runs.WEIGHTS).replace(Path(run, runs.WEIGHTS))
    with pytest.raises(InputError, match="checksum"):
        benchmark(again)
