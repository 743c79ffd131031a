"""Networks for several datasets with parts in common, and their weights in one table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from gap_env import InputError
from gap_reasoners.interfaces import Tensors
from gap_reasoners.network import Network
from gap_reasoners.spec import NetworkSpec

Sharing = Literal["reasoner", "nothing", "encoder", "both"]
_TRUNK, _CORE = "encoder.trunk.", "core."
PERCEIVER = "encoder.perceiver."
"""It is pre-trained and frozen, so all the networks of a run have the same one."""
SHARED: dict[Sharing, tuple[str, ...]] = {
    "reasoner": (_CORE,),
    "nothing": (),
    "encoder": (_TRUNK,),
    "both": (_TRUNK, _CORE),
}
"""How the names of the shared weights begin. An encoder's first layer fits its data, and is never shared."""


def build_networks(specs: Sequence[NetworkSpec], sharing: Sharing) -> list[Network]:
    """A new network for each spec, in which the shared parts are the same modules."""
    names = [spec.dataset for spec in specs]
    if len(set(names)) < len(names):
        raise InputError(f"Name each environment once, with all its tasks, unlike {', '.join(names)}.")
    if _CORE in SHARED[sharing]:
        room = max(each.room[0] for each in specs), max(each.room[1] for each in specs)
        specs = [replace(spec, room=room) for spec in specs]
    networks = [Network(spec) for spec in specs]
    first: dict[str, Network] = {}
    for network in networks:
        paths = [f"{_CORE}{stage}" for stage in network.core] * (_CORE in SHARED[sharing])
        if _TRUNK in SHARED[sharing]:
            if not hasattr(network.encoder, "trunk"):
                raise InputError(f"The {network.spec.encoder.name} encoder has no part to share.")
            paths.append(_TRUNK.rstrip("."))
        if hasattr(network.encoder, "perceiver"):
            paths.append(PERCEIVER.rstrip("."))
        for path in paths:
            _share(first.setdefault(path, network), network, path)
    return networks


def _share(owner: Network, network: Network, path: str) -> None:
    shapes = [
        {name: values.shape for name, values in each.get_submodule(path).state_dict().items()}
        for each in (owner, network)
    ]
    if shapes[0] != shapes[1] or (path.startswith(_CORE) and owner.spec.core != network.spec.core):
        raise InputError(
            f"{owner.spec.dataset} and {network.spec.dataset} cannot share {path}, since their "
            "models differ there. Give them the same model, core and sizes."
        )
    network.set_submodule(path, owner.get_submodule(path))


def stored_name(dataset: str, name: str, sharing: Sharing) -> str:
    """Return the key under which a run stores a dataset's weight `name`: "shared/NAME" or "DATASET/NAME"."""
    return f"{'shared' if name.startswith((PERCEIVER, *SHARED[sharing])) else dataset}/{name}"


def weights_of(networks: Sequence[Network], sharing: Sharing) -> Tensors:
    """Gather the weights of all the networks under their `stored_name`, so that shared ones appear once."""
    return {
        stored_name(network.spec.dataset, name, sharing): values
        for network in networks
        for name, values in network.state_dict().items()
    }


def load(network: Network, weights: Tensors, sharing: Sharing, part: str = "", dataset: str = "") -> None:
    """Copy in the weights whose names begin with `part`: by default those of the network's own dataset."""
    dataset = dataset or network.spec.dataset
    names = [name for name in network.state_dict() if name.startswith(part)]
    network.load_state_dict(
        {name: weights[stored_name(dataset, name, sharing)] for name in names}, strict=False
    )
