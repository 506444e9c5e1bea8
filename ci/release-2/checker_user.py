"""A user's checks, written against release 2. It saves a failure in the folder that it is given."""

import json
import sys
from typing import Any

import torch

import opcert


def reference(x: torch.Tensor, gain: torch.Tensor, scale: float) -> torch.Tensor:
    return (x * gain * scale).relu()


def without_last_column(x: torch.Tensor, gain: torch.Tensor, scale: float) -> torch.Tensor:
    y = reference(x, gain, scale)
    y[:, -1] = 7
    return y


inputs = {"x": "T[m, n]", "gain": "T[n]", "scale": "float(0.5, 2)"}
keywords: dict[str, Any] = {
    "types": {"T": ["f32"]},
    "sizes": {"m": [2, 3], "n": range(2, 9)},
    "device": "cpu",
    "cases": 8,
    "seed": 1,
    "declare": {"math": "library"},
    "isolate": False,
    "arrays": "torch",
    "timeout": 60,
    "save": sys.argv[1],
}
right: opcert.Report = opcert.check(reference, reference, inputs, backward=True, **keywords)
print(right)
assert right.conforms
assert json.loads(right.json)["summary"]["passed"] > 0
assert "<html" in right.html

wrong = opcert.check(without_last_column, reference, inputs, **keywords)
assert not wrong.conforms
assert len(wrong.failures) == 1, wrong

x = torch.arange(6.0).view(2, 3)
opcert.assert_conforms(x.softmax(0), "softmax axis=0", x, declare={"math": "library"})
for error in opcert.InputError, opcert.TraceError, opcert.UnavailableError:
    assert issubclass(error, Exception)
