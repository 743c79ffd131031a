"""Which policies a reasoner was trained on, since those are the ones that it favours."""

from pathlib import Path
from typing import Any, NamedTuple

from gap_env import environment_id
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.storage import runs
from gap_reasoners.storage.schema import check

OWN = "each agent's own"
"""What tables call the reasoners of `own_reasoners`, all together."""
_MIXTURE, _UNKNOWN = "a mixture of policies", "policies that are not recorded"


class Training(NamedTuple):
    """What a reasoner's run records of its training."""

    policies: str = _UNKNOWN
    """In words that can follow "was trained on"."""
    favoured: str | None = None
    """The one policy that made half or more of its episodes."""
    model: str | None = None


def training_of(reasoner: object) -> Training:
    """Read how a reasoner was trained from its run folder. Of any other object, nothing is known."""
    if not (isinstance(reasoner, NetworkReasoner) and reasoner.folder):
        return Training()
    settings = runs.read_settings(reasoner.folder)
    entry = settings["environments"].get(environment_id(reasoner.network.spec.dataset), {})
    training: dict[str, Any] = entry.get("training") or {}
    if entry.get("agent") == "..":  # it lies in the folder of the policy that it was trained with
        policy = f"the policy {Path(reasoner.agent).name}"
        # One from scratch has an empty record. One from rounds has none, and began as a copy of another.
        start = "" if "training" in entry else ", starting from another reasoner's weights"
        return Training(f"{policy} alone{start}", policy)
    if "agent" not in training:
        return Training()
    agent, share, model = training["agent"], training.get("explore", 0), training.get("model")
    with runs.damage(reasoner.folder):
        check([agent, share, model], tuple[str, float, str | None], "training")
    if agent == "mixture" or share >= 1:
        share, policies = 1, _MIXTURE
    else:
        policies = f"{agent} ({1 - share:.0%}) and {_MIXTURE} ({share:.0%})" if share else f"{agent} alone"
    lent = [f"the {part} of {run}" for part in ("encoder", "core") if (run := training.get(f"{part}_from"))]
    policies += f", starting from {' and '.join(lent)}" if lent else ""
    if settings["format"] == 1 and model in ("relational", None):
        model = "engineered"  # as that model is called today
    return Training(policies, agent if share <= 0.5 else None, model)


def caption(reasoner: str, policies: str) -> str:
    """The sentence that stands with every score."""
    if reasoner == OWN:
        return f"Each agent has a reasoner of its own, trained on {policies}."
    return f"The reasoner ({reasoner}) was trained on {policies}."
