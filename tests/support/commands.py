"""The command line, run in this process."""

import json

import folder_sample
from gap_cli.main import main


def sample_and_run(root):
    """Write `folder_sample` to root/data, and train root/run on it."""
    data = str(folder_sample.write(root / "data"))
    assert main(["train", "GAP-Folder-v0", "--data", data, "--out", str(root / "run"), "--steps", "40"]) == 0
    return root


def said(capsys, *arguments, status=0):
    """What a command prints, with standard error first."""
    capsys.readouterr()
    assert main(list(map(str, arguments))) == status, capsys.readouterr().err
    out, err = capsys.readouterr()
    return err + out


def refusal(capsys, *arguments):
    """The error with which a command ends."""
    return said(capsys, *arguments, status=1).partition("error: ")[2]


def printed(capsys, *arguments):
    """The result of a command with --json."""
    capsys.readouterr()
    assert main([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)
