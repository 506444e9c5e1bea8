"""Ports as a user writes them, run by the real program."""

import json
import re
import textwrap
import venv

import pytest

CASE = "softmax x=2x5"
DEQUANTIZE = """
    def run(self, call):
        opcert.require(call.op == "dequantize", "only dequantize")
        shape = (-1, *[1] * (call["x"].ndim - 2))
        scale, zero = (call[name].reshape(shape) for name in ("x_scale", "x_zero_point"))
        return (call["x"] - zero).astype(np.float32) * scale
"""


@pytest.fixture
def port(tmp_path):
    def write(body):
        path = tmp_path / "my port.py"
        head = "import ctypes, os\nimport numpy as np\nimport opcert\nclass Port(opcert.Backend):\n"
        path.write_text(head + textwrap.indent(textwrap.dedent(body), "    "))
        return path

    return write


def test_a_right_port_passes_in_every_layout_and_type(opcert, port, tmp_path):
    report = tmp_path / "report.json"
    flags = ["--op", "dequantize", "--cases", 300, "--jobs", 1, "--json", report]
    code, text = opcert("run", "--backend", port(DEQUANTIZE), *flags)
    assert code == 0, text
    summary = json.loads(report.read_text())["summary"]
    assert summary["passed"] > 250 and summary["unsupported"] == 0


@pytest.mark.parametrize("wtype", ["s4", "u4", "s8", "bf16"])
def test_packed_weights_read_as_their_values(opcert, port, wtype):
    path = port("""
        def run(self, call):
            w = call["w"].astype(np.float64)
            if "w_scale" in call:
                w = (w - call["w_zero_point"]) * call["w_scale"]
            return call["x"] @ w.T + call["bias"]
    """)
    kind = "bf16" if wtype == "bf16" else "f32"
    case = f"fully_connected type={kind} x=3x7 oc=3 wtype={wtype}"
    code, text = opcert("replay", case, "--backend", path)
    assert code == 0 and "pass" in text, text


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("return 1 / 0", "ZeroDivisionError"),
        ("return 1 / 0", 'my port.py", line'),
        ("raise SystemExit(0)", "SystemExit"),
        ("return call['x'].T", "has the shape 5x2, expected 2x5"),
        ("return call['x'].astype(int)", "cannot take int64"),
        ("return call['x'], call['x']", "has 1 output(s), not 2"),
        ("return None", "mismatch"),
        ("call['x'][0] = 7", "changed its input x"),
        ("ctypes.memset(call.outputs[0].stored.ctypes.data, 0, 44)", "past the end of y"),
        ("ctypes.memset(call.host.scratch(64).ctypes.data, 0, 65)", "past the end of scratch"),
    ],
)
def test_faults_are_named(opcert, port, statement, expected):
    path = port(f"def run(self, call):\n    {statement}")
    code, text = opcert("replay", CASE, "--backend", path)
    assert code == 1 and expected in text, text


def test_a_variant_has_its_environment_and_declarations(opcert, port):
    path = port("""
        seen = os.environ.get("FLAVOUR")
        def variants(self):
            return {"a": {"FLAVOUR": "lime"}, "b": {"FLAVOUR": "fig"}}
        def open(self, variant, host):
            print("printing cannot break the protocol")
            host.declare("engine_version", f"{variant}-{self.seen}")
    """)
    code, text = opcert("list", "backends", "--backend", path)
    assert code == 0 and "a-lime" in text and "b-fig" in text, text


def test_create_sees_constants_alone(opcert, port):
    path = port("def create(self, call):\n    call['w'], call['x']")
    code, text = opcert("replay", "fully_connected x=1x2 oc=2", "--backend", path)
    assert code == 1 and "x is not constant" in text, text


@pytest.mark.parametrize(
    ("body", "expected"),
    [("def (", "SyntaxError"), ("import no_such_engine", "lacks the module 'no_such_engine'")],
)
def test_a_port_that_cannot_load_exits_3(opcert, port, body, expected):
    code, text = opcert("replay", CASE, "--backend", port(body))
    assert code == 3 and expected in text, text


def test_a_missing_engine_or_python_says_what_to_install(opcert, tmp_path):
    venv.create(tmp_path)
    for python in (tmp_path / "bin/python", tmp_path / "absent"):
        code, text = opcert("replay", CASE, "--backend", "ncnn", python=python)
        assert code == 3 and "python[ncnn]" in text, text


def test_a_large_case_is_streamed_to_a_port(opcert, port):
    code, text = opcert("replay", "dequantize x=3x3x1001x1001", "--backend", port(DEQUANTIZE))
    assert code == 0 and "pass" in text, text


def test_views_are_strided_arrays_of_the_guarded_memory(opcert, port):
    path = port("""
        def open(self, variant, host):
            host.declare("accepts", "strides,far_strides,aliasing")

        def run(self, call):
            x, y = call.inputs["x"], call.outputs[0]
            assert x.stored.strides[1] == 8 or x.stored.strides[0] > 1 << 32
            assert (x.storage == y.storage) == (x.stored.ctypes.data == y.stored.ctypes.data)
            weights = np.exp(call["x"].astype(np.float64))
            return weights / weights.sum(-1, keepdims=True)
    """)
    for views in ("view_x=stepped view_y=x", "view_x=far31 view_y=sliced"):
        code, text = opcert("replay", f"{CASE} {views}", "--backend", path)
        assert code == 0 and "pass" in text, text


def test_a_variant_on_request_runs_only_when_it_is_named(opcert, port):
    body = """
    def variants(self):
        return {"usual": {}, "slow": {}}

    def open(self, variant, host):
        if variant == "slow":
            host.declare("info.on_request", "it takes hours")
    """
    path, case = port(body + DEQUANTIZE), "dequantize x=2x5"
    code, text = opcert("replay", case, "--backend", path)
    assert code == 0 and ":usual" in text and not re.search("pass .*:slow", text), text
    assert ":slow, which runs only when it is named: it takes hours" in text
    code, text = opcert("replay", case, "--backend", f"{path}:slow")
    assert code == 0 and re.search("pass .*:slow", text), text
