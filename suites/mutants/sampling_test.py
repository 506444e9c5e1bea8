import pytest

from .builder import NOT_COMPILED
from .journal import Journal
from .operators import mutants_of
from .sampling import take_sample
from .summary import Label, read_labels, summarize
from .trial import CAUGHT, SURVIVED, Result

MUTANTS = mutants_of("cpu/f.cc", "a + b\n" * 100)


def every_third_is_dropped(mutant):
    return Result(NOT_COMPILED if mutant.line % 3 == 0 else CAUGHT)


@pytest.mark.parametrize("jobs", [1, 4])
def test_dropped_mutants_are_replaced(tmp_path, jobs):
    sample = take_sample(MUTANTS, 6, jobs, Journal(tmp_path, []), every_third_is_dropped)
    assert [mutant.line for mutant, _ in sample] == list(range(1, 9))


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path):
    asked = []

    def run(mutant):
        asked.append(mutant.line)
        if asked == [1, 2, 3]:
            raise KeyboardInterrupt
        return Result(CAUGHT)

    journal = Journal(tmp_path, [])
    with pytest.raises(KeyboardInterrupt):
        take_sample(MUTANTS, 4, 1, journal, run)
    with journal.path.open("a") as file:
        file.write('{"mutant": "cut sh')
    assert len(take_sample(MUTANTS, 4, 1, Journal(tmp_path, []), run)) == 4
    assert asked == [1, 2, 3, 3, 4]
    assert len(Journal(tmp_path, []).results) == 4


def test_another_build_starts_afresh(tmp_path):
    program = tmp_path / "opcert"
    program.write_text("old")
    Journal(tmp_path, [program]).add("name", Result(CAUGHT))
    assert Journal(tmp_path, [program]).results
    program.write_text("new")
    assert not Journal(tmp_path, [program]).results


@pytest.mark.parametrize(
    ("label", "met"), [("speed", True), ("real", False), ("refuses", False), (None, False)]
)
def test_a_survivor_counts_unless_its_label_excuses_it(label, met):
    sample = [(m, Result(SURVIVED if m.line == 1 else CAUGHT)) for m in MUTANTS[:10]]
    labels = {MUTANTS[0].name: Label(label, "why")} if label else {}
    text, was_met = summarize(sample, labels)
    assert was_met == met
    assert f"9 of the 10 that ran, and 9 of the {9 if met else 10} that" in text
    assert "kernels/cpu/f.cc:1: a [-+-]{+-+} b" in text


@pytest.mark.parametrize("entry", ['label = "fine"\nreason = "why"', 'label = "speed"'])
def test_a_label_must_be_known_and_have_a_reason(tmp_path, entry):
    path = tmp_path / "labels.toml"
    path.write_text(f"format = 1\n[0123abcd]\n{entry}\n")
    with pytest.raises(ValueError, match="0123abcd needs a reason"):
        read_labels(path)
