"""Sorts a model's nodes into those that opcert can check and those that it cannot."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from onnx import NodeProto

from opcert.importer.errors import NoFitError, UncheckableError
from opcert.importer.layer import Case, Layer
from opcert.importer.match import Match, Reader
from opcert.importer.model import Model
from opcert.importer.node import ATEN_DOMAIN, attribute, kind
from opcert.importer.readers import (
    attention,
    convolutions,
    elementwise,
    movement,
    normalization,
    pooling,
    products,
    programs,
    quantization,
    recurrent,
    reductions,
    spelled,
    spelled_attention,
)

# Earlier passes take their nodes first, so that a product inside an attention is not a layer too.
_PASSES: Sequence[Mapping[str, Reader]] = (
    spelled_attention.READERS | spelled.READERS,
    convolutions.READERS | products.READERS,
    attention.READERS
    | elementwise.READERS
    | movement.READERS
    | normalization.READERS
    | pooling.READERS
    | quantization.READERS
    | recurrent.READERS
    | reductions.READERS,
    programs.READERS,
)
# These give the same elements in the same order.
_IDLE = {"Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_MOVING = {
    *movement.READERS,
    *("DepthToSpace", "Expand", "GatherND", "ScatterND", "SpaceToDepth", "Tile"),
}


def _is_idle(model: Model, node: NodeProto) -> bool:
    if kind(node) == "Dropout":
        return len(node.input) < 3 or not node.input[2] or model.scalar(node.input[2]) == 0
    return kind(node) in _IDLE or node.output[0] in model.constants


def _is_arithmetic(node: NodeProto) -> bool:
    combines = any(a.name == "reduction" and a.s != b"none" for a in node.attribute)
    return combines or kind(node) not in _MOVING


def _why_unread(node: NodeProto) -> str:
    if node.domain == "com.microsoft.nchwc":
        return "its layout suits one processor; save the model at the level ORT_ENABLE_EXTENDED"
    return (node.domain == ATEN_DOMAIN and attribute(node, "skip")) or "no such op in opcert"


def _read(reader: Reader, match: Match) -> Sequence[Case]:
    try:
        found = reader(match)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise UncheckableError("its inputs or attributes are corrupt") from error
    for step in match.steps + match.borrowed:
        step.check_understood()
    return [found] if isinstance(found, Case) else found


class _Sorting:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.nodes = [node for node in model.nodes if not _is_idle(model, node)]
        self.found: dict[int, tuple[Match, Sequence[Case]]] = {}
        self.reasons: dict[int, str] = {}
        self.owners: dict[int, int] = {}  # The first node of the layer that stands for a node.
        self.covered: dict[int, set[int]] = defaultdict(set)  # The users that borrowed a node.

    def attempt(self, node: NodeProto, reader: Reader, final: bool) -> None:
        match = Match(self.model, node)
        try:
            self.found[id(node)] = match, _read(reader, match)
        except UncheckableError as error:
            if final and not isinstance(error, NoFitError):
                self.reasons[id(node)] = str(error)
            return
        members = {id(step.node) for step in match.steps + match.borrowed}
        self.owners.update((id(step.node), id(node)) for step in match.steps)
        for step in match.borrowed:
            self.covered[id(step.node)] |= members
            users = {id(user) for name in step.node.output for user in self.model.users(name)}
            returned = self.model.outputs.intersection(step.node.output)
            if users <= self.covered[id(step.node)] and not returned:
                self.owners.setdefault(id(step.node), id(node))

    def layers(self) -> list[Layer]:
        counts: dict[int, int] = defaultdict(int)
        for node in self.nodes:
            counts[self.owners.get(id(node), id(node))] += _is_arithmetic(node)
        layers = []
        for node in self.nodes:
            if id(node) in self.found:
                match, cases = self.found[id(node)]
                layers.append(Layer(node.op_type, counts[id(node)], cases, notes=match.notes))
            elif id(node) not in self.owners:
                reason = self.reasons.get(id(node)) or _why_unread(node)
                layers.append(Layer(node.op_type, counts[id(node)], reason=reason))
        return layers


def find_layers(model: Model) -> list[Layer]:
    """In the model's order. Nodes that only reshape, or compute constants, are left out."""
    sorting = _Sorting(model)
    for readers in _PASSES:
        for node in sorting.nodes:
            settled = id(node) in sorting.owners or id(node) in sorting.reasons
            if not settled and kind(node) in readers:
                # Where a pattern cannot be read whole, its nodes are read one by one.
                sorting.attempt(node, readers[kind(node)], final=readers is not _PASSES[0])
    return sorting.layers()
