import json
import tomllib

import gguf
import numpy as np
import onnx
import onnx.parser
import pytest

from import_tests.comparison import run_whole
from import_tests.models import build


@pytest.fixture
def save(tmp_path):
    """Writes a model whose weights, given as NAME=SHAPE, lie in a file that does not exist."""

    def write(graph, opset=18, **weights):
        model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> g {graph}')
        for name, shape in weights.items():
            tensor = model.graph.initializer.add(name=name, dims=shape)
            tensor.data_type = onnx.TensorProto.FLOAT
            tensor.data_location = onnx.TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="absent.bin")
        path = tmp_path / 'a "model".onnx'
        path.write_bytes(model.SerializeToString())
        return path

    return write


CNN = """(float[n,3,8,8] x) => (float[] y) <int64[1] first = {0}, int64[1] rest = {-1}> {
    a = Conv <pads = [1,0,2,1], group = 3> (x, w)  b = Relu (a)
    c = GlobalAveragePool (b)
    s = Shape (c)  n = Gather (s, first)  flat = Concat <axis = 0> (n, rest)  d = Reshape (c, flat)
    e = Gemm <transB = 1> (d, v)  f = Gemm <transB = 1> (e, v)  y = Hardmax (f) }"""


def test_a_cnn_becomes_a_suite_that_runs(opcert, save, tmp_path):
    model, suite, report = save(CNN, w=(6, 1, 3, 2), v=(6, 6)), tmp_path / "s.toml", tmp_path / "r"
    code, text = opcert("import", model, "--dim", "n=2", "--near", 30, "--out", suite)
    assert code == 0 and "1 Hardmax" in text, text
    assert "Imported 5 of 6 arithmetic nodes.\nWarning: that is only 83%" in text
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


def cases(opcert, model, *flags):
    suite = model.with_suffix(".toml")
    code, text = opcert("import", model, "--out", suite, *flags)
    assert code == 0, text
    return tomllib.loads(suite.read_text())["cases"], text


def test_scalars_are_read_from_external_data(opcert, tmp_path):
    model, _ = build(
        """(float[1,2,3,4] x) [float[2,2,1,1] w] <float low = {0}, float high = {6}, float s = {4}>
        { c = Conv (x, w)  r = Clip (c, low, high)  k = Transpose <perm = [0,1,3,2]> (x)
          p = MatMul (r, k)  d = Div (p, s)  e = Softmax (d)  y = MatMul (e, x) }"""
    )
    for tensor in model.graph.initializer:
        # Only raw data goes to a file.
        tensor.CopyFrom(
            onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name)
        )
    path = tmp_path / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="data", size_threshold=0)
    lines, text = cases(opcert, path)
    assert "act=relu6" in lines[0] and "scale=0.25" in lines[-1] and "Warning" not in text
    (tmp_path / "data").unlink()
    ops = [line.split()[0] for line in cases(opcert, path)[0]]
    assert ops == ["conv2d", "clamp", "transpose", "matmul", "div", "softmax", "matmul"]


def test_sparse_weights_are_constants(opcert, tmp_path):
    model, _ = build("(float[2,3] x) { y = MatMul (x, w) }")
    values, places = (onnx.numpy_helper.from_array(np.ones(1, t), "w") for t in ("f4", "i8"))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, [3, 4]))
    onnx.save(model, tmp_path / "m.onnx")
    assert cases(opcert, tmp_path / "m.onnx")[0] == ["matmul x=2x3 w=3x4"]


def test_a_size_that_depends_on_rounding_is_no_case(opcert, save):
    """In f32, 25 times 1.04 is 26. Exactly, it is a little less."""
    model = save(
        """(float[1,1,25,3] x) => (float[] y)
        <float[4] s = {1,1,1.04,1}, float[4] t = {1,1,1.05,1}>
        { a = Resize (x, , s)  y = Resize (x, , t) }"""
    )
    lines, text = cases(opcert, model)
    assert "whether an axis has 25 or 26 elements" in text
    assert lines == ["resize x=1x1x25x3 scale_h=1.05"]


def test_a_size_that_depends_on_data_is_a_dimension(opcert, save):
    model = save(
        """(float[1] x, float n) => (float[] y) <float one = {1}>
        { a = Exp (x)  r = Range (one, n, one)  y = Tanh (r) }"""
    )
    assert "1 Tanh: a size depends on data; set it with --dim 'r.0=N'" in cases(opcert, model)[1]
    assert cases(opcert, model, "--dim", "r.0=7")[0] == ["exp x=1", "tanh x=7"]


def test_a_program_judges_a_run_of_its_node(opcert, save, tmp_path):
    model = save("(float[3,50] x) => (float[] y) { a = Relu (x)  y = Elu <alpha = 0.5> (a) }")
    assert "1 Elu: no built-in op fits; --programs" in cases(opcert, model)[1]
    assert "Imported 2 of 2" in cases(opcert, model, "--programs", tmp_path / "programs")[1]
    (folder,) = (tmp_path / "programs").iterdir()
    y = run_whole(onnx.load(folder / "node.onnx"), {"x": np.load(folder / "x.npy")})["y"]
    for values, expected in ((y, 0), (np.where(y < 0, 2 * y, y), 1)):
        np.save(tmp_path / "y.npy", values)
        code, text = opcert("judge", folder, tmp_path / "y.npy")
        assert code == expected, text


def write_gguf(path):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_layer_norm_rms_eps(0.25)
    for name, shape, kind in (
        ("token_embd.weight", (10, 256), "Q6_K"),
        ("blk.0.attn_norm.weight", (256,), "F32"),
        ("blk.0.attn_q.weight", (64, 256), "Q4_K"),
        ("blk.0.attn_q.bias", (64,), "F32"),
        ("blk.0.attn_k.weight", (8, 256), "F16"),
        ("blk.0.attn_v.weight", (8, 256), "IQ2_XXS"),
        ("blk.0.ffn_up_exps.weight", (4, 16, 256), "Q8_0"),
        ("output_norm.weight", (256,), "F32"),
    ):
        number = gguf.GGMLQuantizationType[kind]
        octets = np.zeros(gguf.quant_shape_to_byte_shape(shape, number), np.uint8)
        writer.add_tensor(name, octets, raw_dtype=number)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def test_a_gguf_file_gives_its_shapes_and_types(opcert, tmp_path):
    lines, text = cases(opcert, write_gguf(tmp_path / "m.gguf"), "--dim", "tokens=3")
    assert lines == [
        "gguf_get_rows type=q6_k w=10x256 m=3",
        "gguf_matmul wtype=q6_k x=3x256 n=10",
        "rms_norm x=3x256 eps=0.25",
        "gguf_matmul wtype=q4_k x=3x256 n=64",
        "add a=3x64 b=64",
        "matmul x=3x256 w=8x256 transpose_w=1 wtype=f16",
        "gguf_matmul wtype=q8_0 x=3x256 n=16",
    ]
    assert "1 attn_v: opcert has no type iq2_xxs" in text


@pytest.mark.parametrize("start", [b"GGUF", b"GGUF\3\0\0\0" + b"\xff" * 40, b"PK\3\4"])
def test_other_corrupt_files_are_named(opcert, tmp_path, start):
    (tmp_path / "m").write_bytes(start)
    flags = ["--dim", "tokens=1"] if start.startswith(b"GGUF") else []
    code, text = opcert("import", tmp_path / "m", *flags)
    assert code == 2 and "cut short or corrupt" in text, text
