"""Writes the onnx wheel's node tests as folders, in the layout of Debian's libonnx-testdata.

The wheel ships the code that makes them, and no data files.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

OP_WORDS = (
    "Attention",
    "Conv",
    "Gemm",
    "LRN",
    "MatMul",
    "Normalization",
    "Pool",
    "Quantize",
    "Dequantize",
    "Resize",
    "Softmax",
)


def write_case(case: TestCase, root: Path) -> None:
    """Writes one case, if it is a single node of an op that opcert may have."""
    if case.model is None or not case.data_sets:
        return
    nodes = case.model.graph.node
    if len(nodes) != 1 or not any(word in nodes[0].op_type for word in OP_WORDS):
        return
    data = root / case.name / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    (data.parent / "model.onnx").write_bytes(case.model.SerializeToString())
    for role, values in zip(("input", "output"), case.data_sets[0], strict=True):
        for index, value in enumerate(values):
            array = numpy_helper.to_array(value) if isinstance(value, TensorProto) else value
            tensor = numpy_helper.from_array(np.asarray(array))
            (data / f"{role}_{index}.pb").write_bytes(tensor.SerializeToString())


def main() -> None:
    """Writes every case under the folder that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    root = parser.parse_args().folder
    # Cases of other ops overflow on purpose.
    warnings.simplefilter("ignore", RuntimeWarning)
    for case in collect_testcases():
        write_case(case, root)


if __name__ == "__main__":
    main()
