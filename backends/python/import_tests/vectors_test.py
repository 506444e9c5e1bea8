"""Holds the importer and the oracles to data that this project did not write.

docs/onnx-vectors.md has the counts, which these tests assert.
"""

import os
import re
import warnings
from collections import Counter
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

from import_tests.comparison import Closeness, RefusedError, compare
from opcert.importer.layers import find_layers
from opcert.importer.model import Model

PAGE = Path(__file__).resolve().parents[3] / "docs/onnx-vectors.md"
DEBIAN = Path(os.environ.get("OPCERT_ONNX_TEST_DATA", "/usr/share/libonnx-testdata/data"))
# ONNX Runtime and PyTorch do not count what hangs over the padding, and neither do we.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
FOUR_DECIMALS = "test_averagepool_2d_ceil_last_window_starts_on_pad"


def tensor(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def wheel_vectors():
    """The wheel ships the code that makes them, and no data files."""
    with warnings.catch_warnings():
        # Some cases overflow on purpose.
        warnings.simplefilter("ignore")
        cases = collect_testcases()
    return [(case.name, case.model, *case.data_sets[0]) for case in cases if case.data_sets]


def folder_vectors(root):
    for folder in sorted(root.iterdir()):
        files = (sorted(folder.glob(f"test_data_set_0/{side}put_*.pb")) for side in ("in", "out"))
        yield folder.name, onnx.load(folder / "model.onnx"), *files


def named(described, given):
    values = {}
    for value, source in zip(described, given, strict=False):
        array = np.asarray(tensor(onnx.load_tensor(source) if isinstance(source, Path) else source))
        # Debian's files hold bf16 as its bits.
        as_bits = value.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16
        values[value.name] = array.view(ml_dtypes.bfloat16) if as_bits else array
    return values


def check(name, proto, inputs, outputs):
    """Whether it was compared, or why not. None if opcert has no such op."""
    graph = proto.graph
    ends = (*graph.input, *graph.output)
    # The expanded ones repeat another case's data, with the op spelled out in simpler ones.
    if "_expanded" in name or not all(value.type.HasField("tensor_type") for value in ends):
        return None
    if sum(node.op_type not in ("Constant", "Transpose") for node in graph.node) > 1:
        return None

    known = named(graph.input, inputs)
    values = {t.name: tensor(t) for t in graph.initializer} | known | named(graph.output, outputs)
    for node in graph.node:
        if node.output[0] not in values:
            values[node.output[0]] = onnx.reference.ReferenceEvaluator(node).run(None, values)[0]
    layers = find_layers(Model(proto, {}, known=known))
    if not layers or layers[-1].reason == "no such op in opcert":
        return None
    if layers[-1].reason or name == DISPUTED:
        return layers[-1].reason or "disputed"
    for case in layers[-1].cases:
        lead = next(iter(case.inputs.values())).type
        # NumPy keeps 16-bit intermediates in their own type.
        declared = [f"accumulator={lead}"] if lead in ("f16", "bf16") else []
        declared += [
            word for note in layers[-1].notes for word in re.findall(r"overflow=\w+", note)
        ]
        if name.endswith("FLOAT_to_BFLOAT16") and isinstance(inputs[0], Path):
            # ONNX 1.12 cut the low bits off.
            declared.append("store_rounding=truncate")
        closeness = Closeness(1e-5, 1e-4 if name == FOUR_DECIMALS else 0, True, declared)
        try:
            compare(case, values, closeness)
        except RefusedError as error:
            return str(error)
        except Exception as error:
            error.add_note(f"{name}: {case.line}")
            raise
    return "compared"


@pytest.mark.parametrize("source", ["node", "pytorch-converted", "wheel"])
def test_onnx_vectors(source):
    if source != "wheel" and not DEBIAN.is_dir():
        pytest.skip("ci/setup onnx installs these vectors")
    vectors = wheel_vectors() if source == "wheel" else folder_vectors(DEBIAN / source)
    results = {name: result for name, *rest in vectors if (result := check(name, *rest))}
    left_out = {name: why for name, why in results.items() if why != "compared"}
    print(*(f"left out {name}: {why}" for name, why in left_out.items()), sep="\n")
    counts = Counter(why == "compared" for why in results.values())
    assert f"| `{source}` | {counts[True]} | {counts[False]} |" in PAGE.read_text()
