"""Makes the models that `ci/bench import` measures: import_models.py FOLDER

Each is NAME.onnx, with inputs for it in NAME.npz. The weights come from Hugging Face.
"""

# Only the benchmark installs these beside PyTorch.
# mypy: disable-error-code="import-not-found"

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import optimizer

Feeds = dict[str, Any]
TOKENS = 32


class Calibration:
    def __init__(self, feeds: Feeds) -> None:
        self._left = [feeds]

    def get_next(self) -> Feeds | None:
        return self._left.pop() if self._left else None


def tokens(vocabulary: int) -> Any:
    return np.random.default_rng(0).integers(1, vocabulary, (1, TOKENS))


def save_optimized(source: Path, target: Path) -> None:
    """As a session saves it, without the layouts that suit only this processor."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)


def minilm(folder: Path) -> None:
    ids = tokens(30000)
    mask = (np.arange(TOKENS) < TOKENS - 4).astype(np.int64)[None]
    feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 1 - mask}
    forms = ("float", "int8", "qdq", "4bit", "optimized", "int8-optimized")
    paths = {form: folder / f"minilm-{form}.onnx" for form in forms}
    for form, file in (("float", "model.onnx"), ("int8", "model_quantized.onnx")):
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), paths[form])
    quantization.quantize_static(paths["float"], paths["qdq"], Calibration(feeds))
    quantizer = MatMulNBitsQuantizer(onnx.load(paths["float"]), block_size=32, accuracy_level=4)
    quantizer.process()
    onnx.save(quantizer.model.model, paths["4bit"])
    fused = optimizer.optimize_model(str(paths["float"]), "bert", 12, 384, opt_level=0)
    onnx.save(fused.model, paths["optimized"])
    save_optimized(paths["int8"], paths["int8-optimized"])
    for path in paths.values():
        np.savez(path.with_suffix(".npz"), **feeds)


class Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, **options: Any) -> None:
        super().__init__()
        self.model, self.options = model, options

    def forward(self, x: torch.Tensor) -> Any:
        return self.model(x, **self.options).logits


def export(module: torch.nn.Module, x: Any, path: Path) -> None:
    """Also as a file of torch.export."""
    program = torch.export.export(module.eval(), (torch.from_numpy(x),))
    torch.export.save(program, path.with_suffix(".pt2"))
    torch.onnx.export(program, f=path, opset_version=18, external_data=False, verbose=False)
    np.savez(path.with_suffix(".npz"), x=x)


def resnet(folder: Path) -> None:
    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    export(Logits(model), image, folder / "resnet50.onnx")


def decoder(folder: Path) -> None:
    """Two of its identical blocks."""
    model = transformers.AutoModelForCausalLM.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M-Instruct", num_hidden_layers=2, dtype=torch.float32
    )
    export(Logits(model, use_cache=False), tokens(49000), folder / "smollm2.onnx")


def piper(folder: Path) -> None:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    shutil.copy(hf_hub_download("rhasspy/piper-voices", voice), folder / "piper.onnx")
    scales = np.array([0.667, 1, 0.8], np.float32)
    np.savez(folder / "piper.npz", input=tokens(100), input_lengths=[TOKENS], scales=scales)


if __name__ == "__main__":
    for make in (minilm, resnet, decoder, piper):
        make(Path(sys.argv[1]))
