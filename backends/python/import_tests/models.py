"""Small models, from ONNX's text form."""

import re

import numpy as np
import onnx
import onnx.parser

from opcert.tensor import Array

_HEADER = '<ir_version: 11, opset_import: ["": {}, "com.microsoft": 1]> g '


def random_values(described: onnx.ValueInfoProto, generator: np.random.Generator) -> Array:
    """The start of its name may say what range it needs."""
    tensor = described.type.tensor_type
    shape = [dim.dim_value for dim in tensor.shape.dim]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    values: Array
    if described.name.startswith("scale"):
        values = generator.uniform(0.02, 0.04, shape)
    elif described.name.startswith("variance"):
        values = generator.uniform(0.5, 2, shape)
    elif described.name.startswith(("cos", "sin")):
        values = generator.uniform(-1, 1, shape)
    elif described.name.startswith("ids"):
        values = generator.integers(0, 4, shape)
    elif "float" in dtype.name:
        values = generator.standard_normal(shape)
    elif dtype.name == "bool":
        values = generator.random(shape) < 0.8
    else:
        # Without VNNI, ONNX Runtime's unoptimized run saturates sums of two u8 by s8 products.
        most = 8 if dtype.name.endswith("4") else 64 if dtype.name == "int8" else 128
        values = generator.integers(-most, most, shape) + most * dtype.name.startswith("u")
    return np.asarray(values).astype(dtype)


def build(text: str, opset: int = 21) -> tuple[onnx.ModelProto, dict[str, Array]]:
    """`(inputs) [weights] <constants> { nodes }`. Inputs and weights get random values."""
    inputs, weights, rest = re.fullmatch(  # type: ignore[union-attr]
        r"\s*\((.*?)\)\s*(?:\[(.*?)\]\s*(?=[<{]))?(.*)", text, re.DOTALL
    ).groups()
    ends = f"({inputs}, {weights})" if weights else f"({inputs})"
    model = onnx.parser.parse_model(f"{_HEADER.format(opset)}{ends} => (float[] y) {rest}")
    model.graph.output[0].ClearField("type")
    generator = np.random.default_rng(0)
    feeds = {value.name: random_values(value, generator) for value in model.graph.input}
    for value in list(model.graph.input)[len(re.findall(r"\w+(?:\[[\d,]*\])? \w+", inputs)) :]:
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(feeds.pop(value.name), value.name)
        )
        model.graph.input.remove(value)
    return model, feeds
