"""A user's Python port, written against release 1."""

from collections.abc import Mapping

import numpy as np

import opcert


class Softmax(opcert.Operator):
    def __init__(self, stores: bool) -> None:
        self._stores = stores

    def reshape(self, call: opcert.Call) -> bool:
        return True

    def run(self, call: opcert.Call) -> opcert.Outputs:
        x: opcert.Array = call["x"].astype(np.float64)
        axis = call.integer("axis")
        powers = np.exp(x - x.max(axis, keepdims=True))
        y: opcert.Array = (powers / powers.sum(axis, keepdims=True)).astype(np.float32)
        if not self._stores:
            return y
        output: opcert.Tensor = call.outputs[0]
        output.store(y)
        call.host.report_shape(0, output.shape)
        return None


class Port(opcert.Backend):
    name = "released"

    def variants(self) -> Mapping[str, Mapping[str, str]]:
        return {"returns": {}, "stores": {}}

    def open(self, variant: str, host: opcert.Host) -> None:
        self._stores = variant == "stores"
        host.declare("engine_version", "1.0")

    def create(self, call: opcert.Call) -> opcert.Operator:
        opcert.require(call.op == "softmax", "only softmax")
        x = call.inputs["x"]
        if "x" not in call or x.constant or x.layout != "nchw" or len(call.ints("axis")) != 1:
            raise opcert.InvalidError("not the softmax of release 1")
        if call.word("absent") or call.real("absent"):
            raise opcert.DeviceLostError("an absent attribute has a value")
        if x.type == "bf16":
            raise opcert.UnsupportedError("no bf16")
        return Softmax(self._stores)
