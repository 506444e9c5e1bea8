"""Takes mutants in order until enough of them have run."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from .journal import Journal
from .operators import Mutant
from .trial import CAUGHT, SURVIVED, Result


def take_sample(
    mutants: Iterable[Mutant],
    size: int,
    jobs: int,
    journal: Journal,
    run: Callable[[Mutant], Result],
) -> list[tuple[Mutant, Result]]:
    """The next mutant replaces a dropped one. Neither jobs nor the journal change the sample."""
    waiting = iter(mutants)
    taken: list[Mutant] = []
    running: dict[Future[Result], Mutant] = {}

    def missing() -> int:
        known = (journal.results.get(mutant.name) for mutant in taken)
        return size - sum(not result or result.outcome in (CAUGHT, SURVIVED) for result in known)

    with ThreadPoolExecutor(jobs) as pool:
        while True:
            while len(running) < jobs and missing() and (mutant := next(waiting, None)):
                taken.append(mutant)
                if mutant.name not in journal.results:
                    running[pool.submit(run, mutant)] = mutant
            if not running:
                return [(mutant, journal.results[mutant.name]) for mutant in taken]
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                journal.add(running.pop(future).name, future.result())
