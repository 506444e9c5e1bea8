"""On the real kernels, and their build."""

from fnmatch import filter as matching

import pytest

from .__main__ import BUILD, HERE, ROOT
from .builder import IDENTICAL, NOT_COMPILED, Builder
from .operators import Mutant
from .sources import TABLE, Duties, Sources
from .summary import read_labels
from .trial import CAUGHT, SURVIVED, Trials, best_target

SOURCES = Sources(ROOT / "kernels")


def test_every_pattern_names_a_file():
    patterns = TABLE["left_out"] + [name for entry in TABLE["serves"] for name in entry["files"]]
    assert [pattern for pattern in patterns if not matching(SOURCES.texts, pattern)] == []


def test_every_label_names_a_mutant():
    names = {mutant.name for mutant in SOURCES.mutants(0)}
    assert read_labels(HERE / "survivors.toml").keys() - names == set()


def test_a_header_serves_what_its_includers_do():
    assert SOURCES.units("vulkan/shaders/decode/visible.glsl") == [
        "vulkan/shaders/decode/merge_decode.comp",
        "vulkan/shaders/decode/paged_decode.comp",
    ]
    assert SOURCES.duties("opencl/quantized/units.cl") == Duties(
        ["gguf_matmul", "fp8_weight_matmul"], ["buffer", "checked"]
    )


@pytest.mark.parametrize(
    ("path", "old", "new", "outcome"),
    [
        ("cpu/ops/softmax.cc", "inner_ - column", "inner_ + column", CAUGHT),
        ("cpu/ops/softmax.cc", "inner_ - column", "(inner_ - column)", IDENTICAL),
        ("cpu/simd/softmax-inl.h", "hn::Sub(", "hn::Add(", CAUGHT),
        ("opencl/tokens/rows.cl", "first + LANES", "first - LANES", CAUGHT),
        ("opencl/tokens/rows.cl", "first + LANES", "first + NOTHING", NOT_COMPILED),
        ("vulkan/shaders/maps/move_rows.comp", "row >= p.rows", "row + 1 >= p.rows", CAUGHT),
        ("vulkan/shaders/maps/move_rows.comp", "row >= p.rows", "p.rows <= row", SURVIVED),
        ("vulkan/shaders/maps/move_rows.comp", "row >= p.rows", "(row >= p.rows)", IDENTICAL),
        ("vulkan/shaders/maps/move_rows.comp", "row >= p.rows", "row >=", NOT_COMPILED),
    ],
)
def test_a_change_has_this_outcome_and_leaves_the_sources_alone(tmp_path, path, old, new, outcome):
    lines = SOURCES.texts[path].split("\n")
    number, line = next((n, line) for n, line in enumerate(lines, 1) if old in line)
    mutant = Mutant(path, number, line, (line.index(old), line.index(old) + len(old), new))
    opcert = BUILD / "bin/opcert"
    builder = Builder(SOURCES, BUILD, tmp_path, best_target(opcert))
    trials = Trials(SOURCES, builder, opcert, tmp_path)
    assert trials.run(mutant).outcome == outcome
    assert (SOURCES.folder / path).read_text() == SOURCES.texts[path]
