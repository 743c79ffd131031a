import re
import shlex
from pathlib import Path

import gymnasium
import pytest
from stable_baselines3 import PPO

from gap_cli.main import parsed

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs_and_links_resolve(page, monkeypatch):
    learn = PPO.learn
    monkeypatch.setattr(PPO, "learn", lambda model, steps: learn(model, 1))  # one update
    text = page.read_text(encoding="utf-8")
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, {"gym": gymnasium, "gap_env": __import__("gap_env")})
    links = re.findall(r"\]\((?!https://)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    sections = re.findall(r"\]\(([\w/-]+\.md|)#([^)]+)\)", text)
    assert [(name, to) for name, to in sections if to not in anchors(page.parent / (name or page.name))] == []


def test_every_command_has_the_flags_that_the_pages_give_it():
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES).replace("\\\n", " ")
    lines = re.findall(r"^gap-env (.*)", text, re.MULTILINE)
    assert len(lines) > 40
    for name, *flags in (shlex.split(line, comments=True) for line in lines):
        command = parsed(name, flags)
        if name == "reproduce" and not command.data:
            assert command.grid().cells(), flags
