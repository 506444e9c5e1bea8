"""Recurrent layers, as the first step in each direction."""

from typing import Any

from opcert.importer.errors import need
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader
from opcert.importer.operand import literal


def _cell(match: Match) -> list[Case]:
    step, lstm = match.step, match.step.op == "LSTM"
    x, w, r, y = step[0], step[1], step[2], step.output(0)
    directions, _, hidden = r.shape
    usual = [b"Sigmoid", b"Tanh", b"Tanh"][: 3 if lstm else 2] * directions
    need(step.get("activations", usual) == usual, "other activations are not checked")
    step.only("layout", 0)
    step.dismiss("hidden_size")
    step.only("direction", "forward", "reverse", "bidirectional")
    need(not step.name(4), "sequences of unequal lengths are not checked")
    match.notes.append("the case is one step of the sequence")
    keys: dict[str, Any] = {"hidden": hidden, "clip": step.get("clip", 0.0)}
    zeros = literal(0.0, x.type, (directions, x.shape[1], hidden))
    tensors = {"h": step.optional(5) or zeros, "w": w, "r": r, "bias": step.optional(3)}
    if lstm:
        step.only("input_forget", 0)
        tensors |= {"c": step.optional(6) or zeros, "peephole": step.optional(7)}
        keys["peephole"] = bool(tensors["peephole"])
    else:
        keys["linear_before_reset"] = step.get("linear_before_reset", 0)
    cases = []
    for side in range(directions):
        time = -1 if side or step.get("direction") == "reverse" else 0
        final = step.output(1) if x.shape[0] == 1 else None
        h = y[time, side] if y else final and final[side]
        inputs = {"x": x[time]} | {name: t and t[side] for name, t in tensors.items()}
        op = "lstm_cell" if lstm else "gru_cell"
        cases.append(make_case(op, inputs, h, bias=bool(tensors["bias"]), **keys))
    return cases


READERS: dict[str, Reader] = {"GRU": _cell, "LSTM": _cell}
