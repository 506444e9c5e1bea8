import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from import_tests.comparison import compare_with_runtime, run_whole
from opcert.importer.torch_file import load_exported

HERE = Path(__file__).resolve().parent
PYTHON = Path(os.environ.get("OPCERT_TORCH", HERE.parents[2] / "build/python-torch/bin/python"))


@pytest.mark.skipif(not PYTHON.exists(), reason="ci/setup-python torch installs PyTorch")
def test_an_exported_module_means_what_it_does_in_pytorch(opcert, tmp_path):
    path = tmp_path / "m.pt2"
    subprocess.run([PYTHON, HERE / "torch_module.py", path], check=True)
    code, text = opcert("import", path)
    assert code == 0 and "Not checked" not in text, text

    model, values = load_exported(path, {}), dict(np.load(tmp_path / "m.npz"))
    for tensor in model.graph.initializer:
        if tensor.name in values:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values[tensor.name], tensor.name))
    feeds = {name: values[name] for name in ("x", "ids")}
    y = run_whole(model, feeds)[model.graph.output[0].name]
    np.testing.assert_allclose(y, values["y"], atol=1e-5)
    lines = [case.line for layer in compare_with_runtime(model, feeds) for case in layer.cases]
    assert "act=relu6" in lines[0]
    assert "rms_norm type=f32 x=2x4x8 axis=-1 eps=0.5 affine=1" in lines
