"""Where ONNX and opcert say the same thing in other words.

The importer reads these tables in one direction, and the ports in the other. A port's worker must
start quickly, so nothing here imports onnx.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

CONTRIB = "com.microsoft"

# For each of an op's keys, ONNX's attribute and its default.
Keys = Mapping[str, tuple[str, float | str]]

# The names in TensorProto.DataType.
TYPES = {
    "f32": "FLOAT",
    "f16": "FLOAT16",
    "bf16": "BFLOAT16",
    "u8": "UINT8",
    "s8": "INT8",
    "s32": "INT32",
    "s64": "INT64",
    "u4": "UINT4",
    "s4": "INT4",
    "bool": "BOOL",
    "e4m3fn": "FLOAT8E4M3FN",
    "e5m2": "FLOAT8E5M2",
    "e4m3fnuz": "FLOAT8E4M3FNUZ",
    "e5m2fnuz": "FLOAT8E5M2FNUZ",
    "e8m0": "FLOAT8E8M0",
    "e2m1": "FLOAT4E2M1",
}


@dataclass(frozen=True)
class Direct:
    """One node that is one op, on the same tensors."""

    node: str
    inputs: tuple[str, ...] = ("x",)
    keys: Keys = field(default_factory=dict)
    # The attribute that tells this op from the node's others, and its value.
    when: tuple[str, int] | None = None


_PAIR = ("a", "b")
_LRN = {"size": 1, "alpha": 1e-4, "beta": 0.75, "bias": 1.0}

DIRECT = {
    "abs": Direct("Abs"),
    "add": Direct("Add", _PAIR),
    "ceil": Direct("Ceil"),
    "cos": Direct("Cos"),
    "div": Direct("Div", _PAIR),
    "equal": Direct("Equal", _PAIR),
    "erf": Direct("Erf"),
    "exp": Direct("Exp"),
    "floor": Direct("Floor"),
    "fmod": Direct("Mod", _PAIR, when=("fmod", 1)),
    "gelu": Direct("Gelu", keys={"approximate": ("approximate", "none")}),
    "greater": Direct("Greater", _PAIR),
    "greater_equal": Direct("GreaterOrEqual", _PAIR),
    "hard_swish": Direct("HardSwish"),
    "leaky_relu": Direct("LeakyRelu", keys={"alpha": ("alpha", 0.01)}),
    "less": Direct("Less", _PAIR),
    "less_equal": Direct("LessOrEqual", _PAIR),
    "log": Direct("Log"),
    "lrn": Direct("LRN", keys={name: (name, default) for name, default in _LRN.items()}),
    "maximum": Direct("Max", _PAIR),
    "minimum": Direct("Min", _PAIR),
    "mul": Direct("Mul", _PAIR),
    "neg": Direct("Neg"),
    "pow": Direct("Pow", _PAIR),
    "prelu": Direct("PRelu", ("x", "slope")),
    "reciprocal": Direct("Reciprocal"),
    "relu": Direct("Relu"),
    "remainder": Direct("Mod", _PAIR, when=("fmod", 0)),
    "round": Direct("Round"),
    "sigmoid": Direct("Sigmoid"),
    "sin": Direct("Sin"),
    "softplus": Direct("Softplus"),
    "sqrt": Direct("Sqrt"),
    "sub": Direct("Sub", _PAIR),
    "tanh": Direct("Tanh"),
    "where": Direct("Where", ("condition", "a", "b")),
}

# The op takes one axis, and the node any number.
REDUCTIONS = {
    "logsumexp": "ReduceLogSumExp",
    "max": "ReduceMax",
    "mean": "ReduceMean",
    "min": "ReduceMin",
    "prod": "ReduceProd",
    "sum": "ReduceSum",
}

SOFTMAXES = {"softmax": "Softmax", "log_softmax": "LogSoftmax"}
ARG_EXTREMES = {"argmax": "ArgMax", "argmin": "ArgMin"}

# A node with its constant inputs, and the value of `act` that stands for them.
ACTIVATIONS = {(None, ()): "none", ("Relu", ()): "relu", ("Clip", (0, 6)): "relu6"}

# The amounts before each of the last three axes, and then those after.
PAD_KEYS = ("front", "top", "left", "back", "bottom", "right")

RESIZE_KEYS: Keys = {
    "mode": ("mode", "nearest"),
    "coordinates": ("coordinate_transformation_mode", "half_pixel"),
    "rounding": ("nearest_mode", "round_prefer_floor"),
    "cubic_a": ("cubic_coeff_a", -0.75),
    "exclude_outside": ("exclude_outside", 0),
}
