"""Where opsets and engines size a window differently, a case follows the model's opset."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from import_tests.comparison import Closeness, compare, run_whole
from import_tests.models import build
from opcert.importer.layers import find_layers
from opcert.importer.model import Model

POOL = """(float[1,2,%d] x)
    { p = MaxPool <kernel_shape = [%d], strides = [2], ceil_mode = 1 %s> (x)  y = Relu (p) }"""
SPREAD = """(float[1,2,%s] x) [float[2,3,%s] w, float[3] b]
    { p = ConvTranspose <%s> (x, w, b)  y = Neg (p) }"""


def cases_of(proto):
    """Of the window, and of the node that gets its output."""
    return [layer.cases[0] for layer in find_layers(Model(proto, {}))]


def reading_of(case):
    return dict(word.split("=") for word in case.line.split()[1:]).get("reading")


@pytest.mark.parametrize(
    ("text", "opset", "size", "reading"),
    [
        (POOL % (5, 2, ', auto_pad = "VALID"'), 21, 2, None),
        (POOL % (5, 2, ', auto_pad = "VALID"'), 22, 2, None),
        (POOL % (5, 2, ""), 21, 3, None),
        (POOL % (4, 1, ""), 12, 3, "opset21"),
        (POOL % (4, 1, ""), 22, 2, None),
        (POOL % (3, 2, ", pads = [1,1]"), 21, 3, "opset21"),
        (POOL % (3, 2, ", pads = [1,1]"), 22, 2, None),
    ],
)
def test_a_pool_has_the_size_of_its_opset(text, opset, size, reading):
    proto, feeds = build(text, opset)
    pool, relu = cases_of(proto)
    assert (reading_of(pool), relu.inputs["x"].shape) == (reading, (1, 2, size))
    # ONNX Runtime has a window more or less. The oracle holds 0 for an empty one.
    values = run_whole(proto, feeds)
    values["p"] = np.pad(values["p"], [(0, 0), (0, 0), (0, 1)])[..., :size]
    compare(pool, values, Closeness(0))


def test_same_ignores_ceil_mode():
    _, relu = cases_of(build(POOL % (4, 1, ', auto_pad = "SAME_UPPER"'))[0])
    assert relu.inputs["x"].shape == (1, 2, 2)


@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize(
    ("x", "k", "strides", "opset", "reading"),
    [
        ("3", "1", "2", 11, "opset21"),
        ("2,3", "3,2", "2,5", 22, "opset22"),
        ("2,3", "3,2", "2,2", 22, None),
    ],
)
def test_a_same_transposed_convolution_is_that_of_the_reference(
    mode, x, k, strides, opset, reading
):
    proto, feeds = build(SPREAD % (x, k, f'strides = [{strides}], auto_pad = "{mode}"'), opset)
    values = ReferenceEvaluator(proto).run(None, feeds, intermediate=True)
    spread, negation = cases_of(proto)
    assert (reading_of(spread), negation.inputs["x"].shape) == (reading, values["p"].shape)
    compare(spread, values, Closeness(1e-5))


@pytest.mark.parametrize(
    ("opset", "size", "words"),
    [
        (11, 4, "pad=0,1,0,0"),
        (10, 4, "pad=0,0,0,1"),
        (11, 6, "pad=0,0,0,0 output_padding=0x1"),
    ],
)
def test_an_output_shape_is_cropped_as_its_opset_says(opset, size, words):
    text = SPREAD % ("2", "3", f"strides = [2], output_shape = [{size}]")
    assert set(words.split()) <= set(cases_of(build(text, opset)[0])[0].line.split())


@pytest.mark.parametrize(
    "node",
    [
        "MaxPool <kernel_shape = [1,1,1], strides = [1,1,2], ceil_mode = 1> (x)",
        'ConvTranspose <strides = [1,1,2], auto_pad = "SAME_UPPER"> (x, w)',
    ],
)
def test_a_disputed_volume_is_skipped(node):
    proto, _ = build(f"(float[1,1,1,1,2] x) [float[1,1,1,1,1] w] {{ y = {node} }}")
    (layer,) = find_layers(Model(proto, {}))
    assert "no 3-D case" in layer.reason and not layer.cases
