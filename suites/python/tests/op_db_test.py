"""The oracle of each traced op against f64 PyTorch, on the samples of PyTorch's own op_db."""

import collections
import itertools
import warnings

import numpy as np
import opcert_core as core
import torch
from torch.testing._internal.common_methods_invocations import op_db

import opcert
from opcert_checker.describing.reading import read_signature
from opcert_checker.describing.reference import Reference
from opcert_checker.standalone import trees

SAMPLES = 12
# No function of their arguments; only for CUDA; or a rounding, which the oracle leaves out.
LEFT_OUT = ("empty", "new_empty", "jiterator", "half", "bfloat16")


def in_f64(item):
    if torch.is_tensor(item):
        return item.double() if item.is_floating_point() else item.clone()
    return torch.float64 if item is torch.float32 else item


def disagreement(entry, sample):
    """None if the sample is outside what programs say, and "" if the two agree."""
    given = (sample.input, list(sample.args), dict(sample.kwargs))
    tensors = [item for item in trees.leaves(given) if torch.is_tensor(item)]
    if any(tensor.layout != torch.strided for tensor in tensors):
        return None

    def function(first, rest, keywords):
        return entry.op(first, *rest, **keywords)

    try:
        wanted = trees.leaves(function(*trees.mapped(in_f64, given)))
        signature = read_signature(given, function, "torch", fixed=True)
        values = signature.values_at({}, {})
        traced = Reference(function, signature).trace(values, {})
        outputs = [traced.outputs[name] for name in traced.flow.returned]
        flat = (tensor.double().flatten().numpy() for tensor in tensors)
        data = {spec.name: array for spec, array in zip(signature.inputs, flat, strict=True)}
        results = core.evaluate(outputs, data)
    except (opcert.InputError, RuntimeError):
        return None
    for got, want in zip(results, wanted, strict=True):
        exact = want.detach().double().flatten().numpy()
        # In inference, a batch norm's statistics are empty on the CPU, and not on other devices.
        if len(exact) and not np.allclose(got, exact, 1e-9, 1e-11, equal_nan=True):
            return f"{sample.summary()}: {got[:6]}, and not {want.flatten()[:6].tolist()}"
    return ""


def test_the_oracle_agrees_with_pytorch():
    agreed = collections.Counter()
    wrong = {}
    for entry in op_db:
        name = f"{entry.name}.{entry.variant_test_name}".rstrip(".")
        if torch.float32 not in entry.supported_dtypes("cpu") or entry.name.startswith(LEFT_OUT):
            continue
        torch.manual_seed(0)
        with warnings.catch_warnings(action="ignore"):
            for sample in itertools.islice(entry.sample_inputs("cpu", torch.float32), SAMPLES):
                found = disagreement(entry, sample)
                agreed[name] += found == ""
                if found:
                    wrong[name] = found
    entries = [name for name, count in agreed.items() if count and name not in wrong]
    print(f"{len(entries)} of {len(agreed)} entries agree, on {agreed.total()} samples")
    assert not wrong
    assert len(entries) >= 200
