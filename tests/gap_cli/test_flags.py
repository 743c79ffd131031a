import pytest

from fakes import SVRT
from gap_cli.main import parsed


def parse_policy_flags(*flags):
    return parsed("train-agent", [SVRT, *flags])


@pytest.mark.parametrize("spelling", ["None", "none", "NONE"])
def test_none_parses_in_any_letter_case(spelling):
    config = parse_policy_flags("--fovea", spelling, f"--periphery={spelling}", "--out", "run")
    assert (config.fovea, config.periphery) == (None, None)


def test_none_stays_text_for_paths_and_names():
    config = parse_policy_flags("--out", "none", "--data=none", "--task", "none", "--fovea", "9")
    assert (str(config.out), str(config.data), config.task, config.fovea) == ("none", "none", "none", 9)
