"""Our own parts, registered by name. Nothing is imported until it is used."""

from gap_env import registry
from gap_env.registry import LOADERS, register_agent, register_dataset, register_saliency, register_sensor


def register_built_in() -> None:
    """Fill the registries. Importing `gap_env` does this."""
    register_dataset("SVRT", "gap_env.datasets.svrt")
    register_dataset("SVRT-OOD", "gap_env.datasets.svrt_ood")
    register_dataset("ART", "gap_env.datasets.art")
    register_dataset("CLEVR-ART", "gap_env.datasets.clevr_art")
    register_dataset("RAVEN", "gap_env.datasets.raven")
    register_dataset("CVR", "gap_env.datasets.cvr")
    register_dataset("BongardLOGO", "gap_env.datasets.bongard_logo")
    register_dataset("BongardHOI", "gap_env.datasets.bongard_hoi")
    register_dataset("VQA", "gap_env.datasets.vqa")
    register_dataset("CoPhy", "gap_env.datasets.cophy")
    register_dataset("MNIST", "gap_env.datasets.mnist")
    register_dataset("Folder", "gap_env.datasets.folder")

    register_sensor("log-polar-fine", "gap_env.perception.sensors:LogPolarFine")
    register_sensor("multi-scale", "gap_env.perception.sensors:MultiScale")
    register_sensor("log-polar", "gap_env.perception.sensors:LogPolar")
    register_sensor("crop", "gap_env.perception.sensors:Crop")

    register_saliency("error-neurons", "gap_env.perception.saliency:ErrorNeurons")
    register_saliency("itti-koch", "gap_env.perception.itti_koch:IttiKoch")
    register_saliency("resnet-saliency", "gap_agents.scripted.feature_saliency:FeatureErrorNeurons")

    register_agent("centres", "gap_agents.scripted.factories:centres")
    register_agent("centres-only", "gap_agents.scripted.factories:centres_only")
    register_agent("coverage", "gap_agents.scripted.coverage:CoverageAgent")
    register_agent("saliency", "gap_agents.scripted.factories:saliency")
    register_agent("learned", "gap_agents.learned.retinotopic_agent:make_shipped_agent")
    register_agent("random", "gap_agents.scripted.blind:RandomAgent")
    register_agent("grid", "gap_agents.scripted.blind:GridAgent")
    register_agent("stationary", "gap_agents.scripted.blind:StationaryAgent")
    register_agent("prior", "gap_agents.scripted.prior:PriorAgent")
    register_agent("mixture", "gap_agents.scripted.mixture:mixture")
    register_agent("snapped", "gap_agents.scripted.factories:snapped")
    register_agent("patches", "gap_agents.scripted.factories:patches")

    LOADERS["reasoner"] = "gap_reasoners.storage.loading:load_reasoner"
    LOADERS["seen"] = "gap_reasoners.storage.loading:seen_by_run"
    LOADERS["policy"] = "gap_agents.learned.stored:load_agent"
    LOADERS["sb3"] = "gap_agents.learned.sb3_models:load_sb3"
    LOADERS["saliency"] = "gap_agents.scripted.factories:saliency_with_radius"

    for each in registry.GROUPS.values():
        each.mark_built_in()
