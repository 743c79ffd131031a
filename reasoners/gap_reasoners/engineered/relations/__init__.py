"""Fixed features of glimpses and of pairs of them, by name. They are computed once, on the CPU."""

from gap_reasoners.engineered.relations.base import Relation
from gap_reasoners.engineered.relations.copies import Copies, Equality
from gap_reasoners.engineered.relations.edges import Edges
from gap_reasoners.engineered.relations.figure import Figure
from gap_reasoners.engineered.relations.geometry import Geometry, Places
from gap_reasoners.engineered.relations.likeness import PolarLikeness, SquareLikeness
from gap_reasoners.engineered.relations.looks import Looks
from gap_reasoners.engineered.relations.sight import Sight
from gap_reasoners.engineered.relations.silhouette import Silhouette
from gap_reasoners.engineered.relations.tracks import Tracks

SQUARE: dict[str, type[Relation]] = {"geometry": Geometry, "places": Places, "likeness": SquareLikeness}
POLAR: dict[str, type[Relation]] = SQUARE | {
    "likeness": PolarLikeness,
    "sight": Sight,
    "figure": Figure,
    "copies": Copies,
    "equality": Equality,
    "edges": Edges,
    "silhouette": Silhouette,
    "looks": Looks,
    "tracks": Tracks,
}
