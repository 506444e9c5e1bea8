"""Runs `quick` on a seeded sample of mutants of the cpu, opencl and vulkan kernels.

An interrupted run resumes from its journal in build/mutants. Exits with 1 if the target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .builder import Builder, real_plugin
from .journal import Journal
from .operators import Mutant
from .sampling import take_sample
from .sources import Sources
from .summary import one_line, read_labels, summarize
from .trial import Result, Trials, best_target

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build"


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench mutants", description=__doc__)
    add = parser.add_argument
    add("--sample", type=positive, default=300, help="how many to run, besides dropped ones (300)")
    add("--seed", type=int, default=0, help="chooses the mutants (0)")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="mutants at once")
    add("--only", nargs="+", metavar="PATH|NAME", help="such as kernels/vulkan, or a mutant's name")
    return parser.parse_args()


def chosen(mutants: list[Mutant], only: list[str] | None) -> list[Mutant]:
    def named(mutant: Mutant, word: str) -> bool:
        return word == mutant.name or f"kernels/{mutant.path}".startswith(word)

    for word in only or []:
        if not any(named(mutant, word) for mutant in mutants):
            raise ValueError(f"no mutant has the name or the path '{word}'")
    return [mutant for mutant in mutants if not only or any(named(mutant, w) for w in only)]


def measure(flags: argparse.Namespace, scratch: Path) -> bool:
    labels = read_labels(HERE / "survivors.toml")
    sources = Sources(ROOT / "kernels")
    mutants = chosen(sources.mutants(flags.seed), flags.only)
    opcert = BUILD / "bin/opcert"
    plugins = [real_plugin(BUILD, backend) for backend in ("cpu", "opencl", "vulkan")]
    suite = ROOT / "suites/data/suites/quick.toml"
    journal = Journal(scratch.parent, [opcert, suite, HERE / "kernels.toml", *plugins])
    builder = Builder(sources, BUILD, journal.folder, best_target(opcert))
    trials = Trials(sources, builder, opcert, scratch)
    print(f"{len(mutants)} mutants to draw from; results go to {journal.path}", file=sys.stderr)

    def run(mutant: Mutant) -> Result:
        result = trials.run(mutant)
        sys.stderr.write(f"{result.outcome:<16} {one_line(mutant)}\n")
        return result

    text, met = summarize(take_sample(mutants, flags.sample, flags.jobs, journal, run), labels)
    print(text)
    return met


def main() -> int:
    flags = parse_flags()
    try:
        (BUILD / "mutants").mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILD / "mutants") as scratch:
            return 0 if measure(flags, Path(scratch)) else 1
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError, subprocess.CalledProcessError) as error:
        print(f"ci/bench mutants: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
