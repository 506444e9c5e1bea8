"""Shows the findings in ncnn."""

import tempfile
from functools import partial
from typing import Any

import ncnn
import numpy as np
from verdict import report

# The name, the layer, the input as [channels, height, width], how many weights of 1, the result.
FINDINGS: list[tuple[str, str, Any, int, Any]] = [
    ("avgpool-same-counts-pad", "Pooling 0=1 1=2 11=1 5=2 6=0", [[[8, 8]]], 0, [8, 8]),
    ("avgpool-overhang", "Pooling 0=1 1=2 11=1 2=2 5=0 6=1", [[[8, 8, 8]]], 0, [8, 8]),
    ("same-negative-pad", "Convolution 0=1 1=1 11=2 3=5 13=1 4=-233 6=2",
     [[[1, 2, 3, 4, 5], [6, 7, 8, 9, 10]]], 2, [7, 6]),
    ("bf16-grouped-conv", "ConvolutionDepthWise 0=2 1=1 6=2 7=2", [[[1]], [[2]]], 2, [1, 2]),
    ("bf16-grouped-deconv", "DeconvolutionDepthWise 0=4 1=1 6=4 7=2",
     [[[1]], [[2]]], 4, [1, 1, 2, 2]),
]  # fmt: skip


def run(layer: str, x: Any, weights: int, bf16: bool) -> Any:
    kind, parameters = layer.split(" ", 1)
    net = ncnn.Net()
    net.opt.num_threads = 1
    net.opt.use_bf16_storage = bf16
    net.load_param_mem(f"7767517\n2 2\nInput x 0 1 x\n{kind} op 1 1 x y {parameters}\n")
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(bytes(4) + np.ones(weights, np.float32).tobytes())
        net.load_model(file.name)
    values = np.array(x, np.float32)
    with net.create_extractor() as extractor:
        extractor.input("x", ncnn.Mat(values).clone())
        return np.array(extractor.extract("y")[1])


def main() -> None:
    for name, layer, x, weights, expected in FINDINGS:
        report(name, expected, partial(run, layer, x, weights, name.startswith("bf16")))


if __name__ == "__main__":
    main()
