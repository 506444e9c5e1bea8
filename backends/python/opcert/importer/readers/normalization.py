"""Normalizations that are one node."""

import numpy as np

from opcert.importer.errors import need
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader
from opcert.importer.operand import Operand, derive, literal
from opcert.importer.readers.elementwise import sum_of
from opcert.importer.readers.movement import embedding_case


def norm_case(
    op: str,
    x: Operand,
    y: Operand,
    axis: int,
    eps: float,
    gamma: Operand | None,
    beta: Operand | None = None,
) -> Case:
    need(x.type == y.type, "its input and its output differ in type")
    shape = x.shape[axis:]
    if gamma and op == "layer_norm":
        beta = beta or literal(0.0, x.type)
    inputs = {"x": x}
    for name, part in (("gamma", gamma), ("beta", beta)):
        if part:
            need(is_affine(part, shape), "its scale or its bias differs between rows")
            inputs[name] = (
                part.reshape(*part.shape[-len(shape) :]).broadcast(*shape).as_type(x.type)
            )
    return make_case(op, inputs, y, axis=axis % x.rank - x.rank, eps=eps, affine=bool(gamma))


def is_affine(part: Operand, shape: tuple[int, ...]) -> bool:
    return part.broadcasts_to((1,) * part.rank + shape)


def _trailing_norm(match: Match) -> Case:
    step = match.step
    step.only("stash_type", 1)
    op = "layer_norm" if step.op == "LayerNormalization" else "rms_norm"
    beta = step.optional(2) if op == "layer_norm" else None
    axis, eps = step.get("axis", -1), step.get("epsilon", 1e-5)
    return norm_case(op, step[0], step.y, axis, eps, step[1], beta)


def _skip_norm(match: Match) -> list[Case]:
    step, cases = match.step, list[Case]()
    eps = step.get("epsilon", 1e-12)
    if step.op == "ms.SkipLayerNormalization":
        x = sum_of(sum_of(step[0], step[1], cases), step.optional(4), cases)
        return [*cases, norm_case("layer_norm", x, step.y, -1, eps, step[2], step.optional(3))]
    x = sum_of(step[0], step.optional(3), cases)
    inputs = {"x": x, "residual": step[1].broadcast(*x.shape), "gamma": step[2]}
    return [*cases, make_case("add_rms_norm", inputs, step.y, step.output(3), eps=eps)]


def _embed_norm(match: Match) -> list[Case]:
    step, cases = match.step, list[Case]()
    # The mask is only counted, for the second output.
    step.dismiss(7, "mask_index_type")

    def rows(table: Operand, ids: Operand) -> Operand:
        y = derive(lambda t, i: t[i], table, ids, shape=(*ids.shape, table.shape[1]))
        cases.append(embedding_case(table, ids, y))
        return y

    positions = step.optional(8) or literal(np.arange(step[0].shape[1])[None], "s32")
    x = sum_of(rows(step[2], step[0]), rows(step[3], positions), cases)
    if segments := step.optional(1):
        x = sum_of(x, rows(step[4], segments), cases)
    eps = step.get("epsilon", 1e-12)
    return [*cases, norm_case("layer_norm", x, step.y, -1, eps, step[5], step[6])]


def _group_norm(match: Match) -> Case:
    step, x = match.step, match.step[0]
    step.only("stash_type", 1)
    groups = step.get("num_groups", x.shape[1])

    def by_channel(part: Operand) -> Operand:
        """Opset 18 has one value for each group."""
        return part.reshape(-1, 1).broadcast(part.size, x.shape[1] // part.size).reshape(-1)

    inputs = {"x": x, "gamma": by_channel(step[1]), "beta": by_channel(step[2])}
    return make_case("group_norm", inputs, step.y, groups=groups, eps=step.get("epsilon", 1e-5))


def _batch_norm(match: Match) -> Case:
    step = match.step
    step.only("spatial", 1)
    step.only("is_test", 1)
    x, y = (tensor.reshape(*(*tensor.shape, 1)[:2], -1) for tensor in (step[0], step.y))
    inputs = {"x": x} | {n: step[i] for i, n in enumerate(("gamma", "beta", "mean", "variance"), 1)}
    need(step[1].type == step[3].type, "its scales and its statistics differ in type")
    keys = {"ptype": step[1].type, "eps": step.get("epsilon", 1e-5)}
    momentum = step.get("momentum", 0.9)
    if step.get("training_mode", 0):
        outputs = y, step.output(1), step.output(2)
        return make_case("batch_norm_training", inputs, *outputs, momentum=momentum, **keys)
    need(not any(step.node.output[1:]), "training before opset 14 is not checked")
    return make_case("batch_norm", inputs, y, **keys)


READERS: dict[str, Reader] = {
    "BatchNormalization": _batch_norm,
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _group_norm,
    "LayerNormalization": _trailing_norm,
    "RMSNormalization": _trailing_norm,
    "SimplifiedLayerNormalization": _trailing_norm,
    "ms.EmbedLayerNormalization": _embed_norm,
    "ms.SkipLayerNormalization": _skip_norm,
    "ms.SkipSimplifiedLayerNormalization": _skip_norm,
}
