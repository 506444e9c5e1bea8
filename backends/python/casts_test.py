"""Every value of each type up to 16 bits, converted by the oracle, the C header and the ports.

All three are held to ml_dtypes and NumPy.
"""

import ctypes
import itertools
import re
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from opcert import abi, mini_floats

MINI = {name: getattr(ml_dtypes, dtype) for name, dtype in mini_floats.DTYPE_NAMES.items()}
FLOATS = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16, **MINI}
INTEGERS = {"u8": np.uint8, "s8": np.int8, "u4": ml_dtypes.uint4, "s4": ml_dtypes.int4}
INTEGERS |= {"s32": np.int32, "s64": np.int64}
DTYPES = {**FLOATS, **INTEGERS, "bool": np.bool_}
SHORT = [name for name, dtype in DTYPES.items() if np.dtype(dtype).itemsize <= 2]
NIBBLES = ("u4", "s4", "e2m1")
STRICT = [
    *("--declare", "nonfinite=propagate"),
    *("--declare", "subnormals=preserve"),
]
SHIM = """
#include <opcert/backend.h>
static opcert_tensor flat(opcert_type type, void* data) {
  opcert_tensor tensor = {sizeof tensor};
  tensor.type = type;
  tensor.data = data;
  return tensor;
}
void load(opcert_type type, void* data, double* values, int count) {
  const opcert_tensor tensor = flat(type, data);
  for (int i = 0; i < count; ++i) values[i] = opcert_load(&tensor, i);
}
void store(opcert_type type, void* data, double* values, int count) {
  const opcert_tensor tensor = flat(type, data);
  for (int i = 0; i < count; ++i) opcert_store(&tensor, i, values[i]);
}
void overflowing(opcert_type type, uint8_t* data, double* values, int count) {
  for (int i = 0; i < count; ++i) data[i] = opcert_to_mini(type, (float)values[i], 0);
}
"""

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def every_code(name):
    size = np.dtype(DTYPES[name]).itemsize
    count = 2 if name == "bool" else 16 if name in NIBBLES else 256**size
    return np.arange(count, dtype=f"u{size}")


def every_value(name):
    """For f32, those of bf16 and the neighbours of each, which are beside every narrower tie."""
    if name == "f32":
        bits = every_code("bf16").astype(np.uint32) << 16
        return np.concatenate([bits - 1, bits, bits + 1]).view(np.float32).astype(np.float64)
    return every_code(name).view(DTYPES[name]).astype(np.float64)


def defined(values, source, target):
    """Those for which the cast has one meaning."""
    if target in INTEGERS and source in FLOATS:
        limits = ml_dtypes.iinfo(INTEGERS[target])
        whole = np.trunc(values)
        return values[(whole >= max(limits.min, -(2**53))) & (whole < min(limits.max + 1, 2**53))]
    if target == "e8m0":
        return values[(values >= 2.0**-126) | np.isnan(values)]
    return values[~np.isnan(values)] if target == "e2m1" else values


def converted(values, target, saturate=False):
    if saturate and target in MINI:
        top = float(ml_dtypes.finfo(MINI[target]).max)
        values = values.clip(-top, top)
    if target in INTEGERS:
        values = values.astype(np.int64)
    return values.astype(DTYPES[target])


def assert_same(actual, expected):
    """The sign of a zero counts."""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(
        np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0])
    )


@pytest.fixture(scope="module")
def header(tmp_path_factory):
    library = tmp_path_factory.mktemp("header") / "shim.so"
    include = Path(__file__).resolve().parents[1] / "include"
    command = ["cc", "-shared", "-fPIC", "-O2", f"-I{include}", "-xc", "-", "-o", str(library)]
    subprocess.run(command, input=SHIM, text=True, check=True)
    shim = ctypes.CDLL(str(library))

    def call(function, name, data, values):
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (data, values))
        getattr(shim, function)(abi.TYPES.index(name), *pointers, len(values))

    return call


@pytest.mark.parametrize("name", SHORT)
def test_the_header_loads_every_value(header, name):
    codes = every_code(name)
    values = np.empty(len(codes))
    header("load", name, codes[::2] | codes[1::2] << 4 if name in NIBBLES else codes, values)
    assert_same(values, every_value(name))


@pytest.mark.parametrize("target", SHORT)
def test_the_header_stores_every_value(header, target):
    sources = ["f32", *SHORT] if target in FLOATS else [target]
    values = np.concatenate([defined(every_value(name), name, target) for name in sources])
    codes = np.full(len(values), 0x7B, every_code(target).dtype)
    header("store", target, codes, values)
    if target in NIBBLES:
        codes = np.stack([codes & 15, codes >> 4], axis=-1).ravel()[: len(values)]
    assert_same(codes.view(DTYPES[target]), converted(values, target, saturate=True))
    if target in MINI:
        header("overflowing", target, codes, values)
        assert_same(codes.view(DTYPES[target]), converted(values, target))


@pytest.mark.parametrize("name", MINI)
def test_ports_convert_every_value(name):
    assert_same(mini_floats.decode(name, every_code(name)), every_value(name))
    values = np.concatenate([defined(every_value(each), each, name) for each in ["f32", *SHORT]])
    expected = np.where(np.isfinite(values), converted(values, name, True), converted(values, name))
    assert_same(mini_floats.encode(name, values).view(MINI[name]), expected)


@pytest.mark.parametrize(
    ("source", "target"), [*itertools.product(SHORT, DTYPES), *itertools.product(["f32"], MINI)]
)
def test_the_oracle_admits_the_right_result_and_no_neighbour(opcert, tmp_path, source, target):
    values = defined(every_value(source), source, target)
    (tmp_path / "case.txt").write_text(f"cast type={source} outtype={target} x={len(values)}")
    np.save(tmp_path / "x.npy", values)

    def wrong_elements(result, overflow):
        np.save(tmp_path / "y.npy", result.astype(np.float64))
        declared = [*STRICT, "--declare", f"overflow={overflow}"]
        code, output = opcert("judge", tmp_path, tmp_path / "y.npy", *declared)
        assert code in (0, 1), output
        counted = re.search(r"(\d+) of \d+ wrong", output)
        return int(counted[1]) if counted else 0

    for overflow in ("nan", "saturate") if target in MINI else ("nan",):
        right = converted(values, target, overflow == "saturate")
        assert wrong_elements(right, overflow) == 0
    # In each direction. e8m0 admits the powers on both sides of a value.
    for step in (-2, 2) if target == "e8m0" else (-1, 1):
        codes = right.view(f"i{right.itemsize}") + step
        if target in (*NIBBLES, "bool"):
            codes &= 1 if target == "bool" else 15
        moved = codes.view(right.dtype).astype(np.float64)
        changed = np.isfinite(moved) & np.isfinite(values) & (moved != right.astype(np.float64))
        result = np.where(changed, moved, right.astype(np.float64))
        assert wrong_elements(result, overflow) == changed.sum()


@pytest.mark.parametrize("name", [*MINI, "s4"])
def test_a_file_of_ml_dtypes_is_read_as_its_bits(opcert, tmp_path, name):
    values = every_code(name).view(DTYPES[name])
    (tmp_path / "case.txt").write_text(f"cast type={name} x={len(values)}")
    np.save(tmp_path / "x.npy", values)
    assert opcert("export", tmp_path, tmp_path / "exported")[0] == 0
    assert_same(np.load(tmp_path / "exported/x.npy"), values)
