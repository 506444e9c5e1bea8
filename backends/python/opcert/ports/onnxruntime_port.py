"""ONNX Runtime's CPU provider, with all its graph optimizations."""

import os
from pathlib import Path

from opcert import Array, Backend, Call, Host, Operator
from opcert.ports.onnx_operator import FED_TYPES, OnnxOperator
from opcert.ports.onnx_ops import require_known

# Its wheel reports usage to its makers, unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class Session(OnnxOperator):
    limits = (
        r"Could not find an implementation for \w+",
        r"Dilation not supported for AutoPadType::SAME_UPPER or AutoPadType::SAME_LOWER",
        r"Failed to find kernel for \w+",
        r"MLFloat16 data type is not supported with ScatterElements",
        r"(size_ % 2 == 1|alpha_ > 0.0f) was false",
        r"Pad should be smaller than kernel",
    )

    def load(self, model: bytes, inputs: list[str], outputs: list[str]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # Or it would quantize the activations when it fuses DequantizeLinear with MatMul.
        options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
        self._session = onnxruntime.InferenceSession(
            model, options, ["CPUExecutionProvider"], enable_fallback=False
        )

    def infer(self, feeds: dict[str, Array]) -> list[Array]:
        return list(self._session.run(None, feeds))


class OnnxRuntime(Backend):
    name = "onnxruntime"

    def open(self, variant: str, host: Host) -> None:
        host.declare("engine_version", f"ONNX Runtime {onnxruntime.__version__}")
        host.declare("sweep_percent", 10)
        host.declare("accepts", "type.s64")
        host.declare("where", FED_TYPES)
        flags = set(Path("/proc/cpuinfo").read_text().split())
        self._pairs_saturate = "avx2" in flags and not flags & {"avx_vnni", "avx512_vnni"}

    def create(self, call: Call) -> Operator:
        require_known(call.op)
        if call.op in ("sigmoid", "silu"):
            # Its error is absolute, so small results have few right digits.
            call.host.declare("math", "fast")
        if call.op == "attention" and call.inputs["x"].type == "f16":
            # It keeps the scores and their softmax in f16.
            call.host.declare("intermediates.scores", "f16")
            call.host.declare("intermediates.probabilities", "f16")
        types = {name: tensor.type for name, tensor in call.inputs.items()}
        if self._pairs_saturate and (types.get("x"), types.get("w")) == ("u8", "s8"):
            # Its quantization guide says that without VNNI, sums of two products clamp to 16 bits.
            call.host.declare("range.w", "-64,64")
        return Session(call)
