"""Keeps each result as it comes, so that an interrupted run goes on where it stopped."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from .trial import Result

FORMAT = 1


class Journal:
    """One for each state of `inputs`, since another harness or kernel may give other results."""

    def __init__(self, folder: Path, inputs: list[Path]) -> None:
        digest = hashlib.sha256()
        for path in inputs:
            digest.update(path.read_bytes())
        self.folder = folder / f"{FORMAT}-{digest.hexdigest()[:12]}"
        self.folder.mkdir(exist_ok=True)
        self.path = self.folder / "results.jsonl"
        self.path.touch()
        whole, _, _cut_short = self.path.read_bytes().rpartition(b"\n")
        with self.path.open("r+b") as file:
            file.truncate(len(whole) + bool(whole))
        records = [json.loads(line) for line in whole.splitlines()]
        self.results = {r["mutant"]: Result(r["outcome"], r["detail"]) for r in records}

    def add(self, name: str, result: Result) -> None:
        self.results[name] = result
        with self.path.open("a") as file:
            file.write(json.dumps({"mutant": name, **asdict(result)}) + "\n")
