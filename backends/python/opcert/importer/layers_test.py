import json
import tomllib

import onnx
import onnx.parser
import pytest

from opcert.importer.layers import find_layers
from opcert.importer.model import Model


@pytest.fixture
def save(tmp_path):
    """Writes a model whose weights, given as NAME=SHAPE, lie in a file that does not exist."""

    def write(graph, opset=18, **weights):
        model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> g {graph}')
        for name, shape in weights.items():
            kind = onnx.TensorProto.INT8 if name.startswith("q") else onnx.TensorProto.FLOAT
            tensor = model.graph.initializer.add(name=name, dims=shape, data_type=kind)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="absent.bin")
        path = tmp_path / 'a "model".onnx'
        path.write_bytes(model.SerializeToString())
        return path

    return write


def lines(path):
    return [layer.line or layer.label for layer in find_layers(Model(str(path), []))]


CNN = """(float[n,3,8,8] x) => (float[] y) <int64[1] first = {0}, int64[1] rest = {-1}> {
    a = Conv <pads = [1,0,2,1], group = 3> (x, w)  b = Relu (a)
    c = GlobalAveragePool (b)
    s = Shape (c)  n = Gather (s, first)  flat = Concat <axis = 0> (n, rest)  d = Reshape (c, flat)
    e = Gemm <transB = 1> (d, v)  f = Gemm <transB = 1> (e, v)  y = Erf (f) }"""


def test_a_cnn_becomes_a_suite_that_runs(opcert, save, tmp_path):
    model, suite, report = save(CNN, w=(6, 1, 3, 2), v=(6, 6)), tmp_path / "s.toml", tmp_path / "r"
    code, text = opcert("import", model, "--dim", "n=2", "--near", 30, "--out", suite)
    assert code == 0 and "1 Erf" in text, text
    assert tomllib.loads(suite.read_text())["cases"] == [
        "conv2d x=2x3x8x8 oc=6 k=3x2 pad=1,0,2,1 groups=3 bias=0 act=relu",
        "avgpool2d x=2x6x9x8 k=9x8",
        "fully_connected x=2x6 oc=6 bias=0",
    ]
    opcert("run", "--backend", "opencv", "--suite", suite, "--cases", 30, "--json", report)
    assert json.loads(report.read_text())["summary"]["checks"] == 3 + 30


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], "--dim 'n=N'"), (["--dim", "m=1"], "no dimension 'm'"), (["--dim", "n"], "NAME=SIZE")],
)
def test_dimensions_must_be_set(opcert, save, flags, expected):
    code, text = opcert("import", save(CNN, w=(6, 1, 3, 2), v=(6, 6)), *flags)
    assert code == 2 and expected in text, text


@pytest.mark.parametrize("kept", [0, 100])
def test_a_corrupt_model_leaves_the_old_suite(opcert, save, tmp_path, kept):
    model, suite = save(CNN), tmp_path / "s.toml"
    model.write_bytes(model.read_bytes()[:kept])
    suite.write_text("old")
    code, text = opcert("import", model, "--out", suite)
    assert code == 2 and "ONNX model" in text and "Traceback" not in text, text
    assert suite.read_text() == "old"


@pytest.mark.parametrize(
    ("deviation", "op"), [("Sub (x, mean)", "layer_norm"), ("Cast <to = 1> (x)", "rms_norm")]
)
def test_spelled_normalizations(save, deviation, op):
    graph = f"""(float[2,8] x) => (float[] y) <float two = {{2}}, float eps = {{0.25}}> {{
        mean = ReduceMean <axes = [-1]> (x)  d = {deviation}  p = Pow (d, two)
        m = ReduceMean <axes = [-1]> (p)  a = Add (m, eps)  r = Sqrt (a)  n = Div (d, r)
        y = Mul (g, n) }}"""
    assert f"{op} type=f32 x=2x8 axis=-1 eps=0.25 affine=1" in lines(save(graph, 11, g=(8,)))


def test_spelled_attention_with_grouped_heads(save):
    graph = """(float[1,4,3,8] x, float[1,4,8,5] k, float[1,2,1,5,8] v, float[1,1,1,5] mask)
        => (float[] y) <float two = {2}, int64[5] e = {1,2,2,5,8}, int64[4] r = {1,4,5,8}> {
        wide = Expand (v, e)  all = Reshape (wide, r)
        s = MatMul (x, k)  t = Div (s, two)  u = Add (t, mask)  p = Softmax (u)
        y = MatMul (p, all) }"""
    assert lines(save(graph)) == [
        "Expand",
        "Reshape",
        "attention type=f32 x=1x4x3x8 mask=add mask_shape=keys scale=0.5 kv_heads=2 keys=5",
    ]


def test_a_softmax_that_weighs_nothing_stays_a_softmax(save):
    graph = "(float[1,2,3,3] x) => (float[] y) { s = MatMul (x, x)  y = Softmax (s) }"
    assert [line.split()[0] for line in lines(save(graph))] == ["matmul", "softmax"]


def test_quantization_round_a_convolution_makes_it_integer(save):
    graph = """(uint8[1,2,4,4] x) => (uint8[] y) <float s = {1}> {
        a = DequantizeLinear (x, s)  w = DequantizeLinear <axis = 0> (q, scales)
        b = Conv (a, w)  y = QuantizeLinear (b, s) }"""
    (line,) = lines(save(graph, q=(3, 2, 1, 1), scales=(3,)))
    assert {"conv2d", "type=u8", "wtype=s8", "per_channel=1"} <= set(line.split())
