"""Holds imported cases to values that something else computed: ONNX's vectors, or a real run."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import ml_dtypes
import numpy as np
import onnx

from opcert.importer.layer import Case, Layer
from opcert.importer.layers import find_layers
from opcert.importer.model import Model
from opcert.importer.operand import Operand, Values
from opcert.tensor import Array

PROGRAM = os.environ.get("OPCERT", str(Path(__file__).resolve().parents[3] / "build/bin/opcert"))
_FLOATS = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
_ROUNDOFF = {"f16": 2.0**-11, "bf16": 2.0**-8}


class RefusedError(Exception):
    """opcert does not take the line, so `import` lists the node as unchecked."""


class Widened(Mapping[str, Array]):
    """The model's values, with floats as f64 and narrow integers as s32."""

    def __init__(self, values: Values) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Array:
        value = np.asarray(self._values[name])
        if "float" in value.dtype.name:
            return value.astype(np.float64)
        return value.astype(np.int32) if value.dtype.name.endswith("int4") else value

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def _opcert(*arguments: object) -> tuple[int, str]:
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def _stored(case: Case, name: str, operand: Operand, values: Values) -> Array:
    """As a folder has it."""
    array = np.asarray(operand.read(values))
    assert array.shape == operand.shape, f"{name} is {array.shape}, not {operand.shape}"
    if "layout=nhwc" in case.line and name in ("x", "w", "y"):
        array = np.moveaxis(array, 1, -1)
    with np.errstate(over="ignore"):
        return array.astype(_FLOATS.get(operand.type, np.float64)).astype(np.float64)


@dataclass(frozen=True)
class Closeness:
    relative: float  # Of the largest output.
    absolute: float = 0
    admitted: bool = False  # The derived tolerance must admit the values too.
    declarations: Sequence[str] = ()


def _assert_near(given: Array, file: Path, kind: str, closeness: Closeness) -> None:
    expected = np.load(file)
    tolerance = np.load(file.with_name(file.name.replace("expected", "tolerance")))
    assert given.shape == expected.shape, f"y is {given.shape}, not {expected.shape}"
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1e-3)
    if kind in _FLOATS:
        reach = max(closeness.relative, 4 * _ROUNDOFF.get(kind, 0)) * largest
    else:
        # A value just beside a tie may go either way.
        reach = np.maximum(0.5 + closeness.relative * min(largest, 255), np.minimum(tolerance, 1))
    if closeness.admitted:
        reach = np.minimum(reach, tolerance)
    with np.errstate(invalid="ignore"):
        near = np.abs(given - expected) <= reach + closeness.absolute
    near |= (given == expected) | (np.isnan(given) & np.isnan(expected))
    if kind not in _FLOATS:
        # A cast out of range may give anything.
        near |= np.isinf(tolerance)
    assert near.all(), f"{given[~near][:4]} should be {expected[~near][:4]}"


def compare(case: Case, model_values: Values, closeness: Closeness) -> None:
    """The op's tensors must have the model's shapes and types, and its oracle their values."""
    values = Widened(model_values)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for file, content in {"case.txt": case.line.encode(), **case.files}.items():
            (folder / file).write_bytes(content)
        for name, operand in case.inputs.items():
            np.save(folder / f"{name}.npy", _stored(case, name, operand, values))
        declared = [f"--declare={setting}" for setting in closeness.declarations]
        code, text = _opcert("export", folder, folder / "out", *declared)
        if code and "case.txt" in text:
            raise RefusedError(text.rpartition("case.txt:1: ")[2].strip())
        assert code == 0, text
        program = json.loads((folder / "out/program.json").read_text())
        nodes = program["nodes"]
        types = {n["settings"]["name"]: n["type"] for n in nodes if n["primitive"] == "input"}
        tensors = {file.stem for file in (folder / "out").glob("*.npy")}
        inputs = {name for name in tensors if not name.startswith(("expected", "tolerance"))}
        assert inputs == set(case.inputs)
        assert types == {name: case.inputs[name].type for name in types}
        files = _expected_files(folder / "out", case.line.split()[0])
        for index, output in enumerate(case.outputs):
            if output is None:
                continue
            assert nodes[program["outputs"][index]]["type"] == output.type
            given = _stored(case, "y", output, values)
            if output.type.startswith("e"):
                # A distance cannot say what a narrow float holds after an overflow.
                np.save(folder / "given.npy", given)
                code, text = _opcert("judge", folder, folder / "given.npy", *declared)
                assert code == 0, text
            else:
                _assert_near(given, files[index], output.type, closeness)


@cache
def _output_names(op: str) -> list[str]:
    if op == "quant_params":
        return ["y_scale", "y_zero_point"]
    names = _opcert("list", "ops", op)[1].partition("  -> ")[2].splitlines()[0]
    return [name.strip() for name in names.split(",")]


def _expected_files(folder: Path, op: str) -> list[Path]:
    """In the order of the op's outputs."""
    if not any(folder.glob("expected_*.npy")):
        return [folder / "expected.npy"]
    return [folder / f"expected_{name}.npy" for name in _output_names(op)]


def run_whole(proto: onnx.ModelProto, feeds: Values) -> dict[str, Array]:
    """Every value of the model, from ONNX Runtime's run of its nodes as they stand."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    graph = proto.graph
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    exposed = onnx.ModelProto.FromString(proto.SerializeToString())
    del exposed.graph.output[:]
    names = [name for node in graph.node for name in node.output if name]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Or without VNNI, sums of two 8-bit products saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(exposed.SerializeToString(), options)
    return values | dict(feeds) | dict(zip(names, session.run(names, dict(feeds)), strict=True))


def sizes_in(proto: onnx.ModelProto, values: Values) -> dict[str, int]:
    """The --dim flags of a run: its inputs' sizes, and those that its data decided."""
    sizes = {
        dim.dim_param: size
        for value in proto.graph.input
        for dim, size in zip(
            value.type.tensor_type.shape.dim, values[value.name].shape, strict=True
        )
        if dim.dim_param
    }
    while True:
        symbols = [name for name in Model(proto, sizes).symbols if name not in sizes]
        if not symbols:
            return sizes
        for symbol in symbols:
            name, _, axis = symbol.rpartition(".")
            sizes[symbol] = values[name].shape[int(axis)]


def compare_with_runtime(proto: onnx.ModelProto, feeds: Values) -> list[Layer]:
    """Each distinct case, on the tensors that its nodes had in one run of the model."""
    values = run_whole(proto, feeds)
    model = Model(proto, sizes_in(proto, values))
    layers = find_layers(model)
    seen = set()
    for layer in layers:
        # Quantizing x costs up to a 255th of its range in each term.
        dynamic = any("activations=int8" in note for note in layer.notes)
        closeness = Closeness(0.05, 0, True, ["activations=int8"]) if dynamic else Closeness(1e-4)
        for case in layer.cases:
            if (case.line, case.files.get("program.json")) in seen:
                continue
            seen.add((case.line, case.files.get("program.json")))
            try:
                compare(case, values, closeness)
            except Exception as error:
                error.add_note(f"{layer.label}: {case.line}")
                raise
    for node in proto.graph.node:
        for name in filter(model.users, node.output):
            described = model.shape(name), model.element_type(name)
            number = onnx.helper.np_dtype_to_tensor_dtype(values[name].dtype)
            assert described == (values[name].shape, number), f"{node.op_type} {name}"
    return layers
