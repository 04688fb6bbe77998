"""Running a search: trying each candidate once, keeping what is finished, and picking a winner."""

import hashlib
import json
import statistics
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ...core.console import Advance, progress, say
from ...core.disk import read_json, write_json
from ...core.errors import FourfoldError
from ...params.candidates import Candidate, InvalidCandidate, apply_candidate
from ...params.model import NetworkSettings
from ...params.train import TrainSettings
from ...targets.answers import cost
from .folds import FoldSource
from .jobs import Job, Outcome, is_hopeless
from .strategies import STRATEGIES, WAVE, Setup, budget
from .workers import Workers


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    outcome: Outcome


class Search:
    """`store` keeps finished trials, and must be particular to the data, folds and code."""

    def __init__(
        self, model: NetworkSettings, train: TrainSettings, folds: FoldSource, store: Path
    ) -> None:
        self._model, self._train, self._folds, self._store = model, train, folds, store
        self._tune = folds.tune
        self.metric = folds.metric
        self.trials: list[Trial] = []
        self._reused = 0

    def run(self, workers: Workers) -> None:
        with progress("searching", budget(self._tune), "candidate") as advance:

            def try_all(candidates: list[Candidate]) -> list[Outcome]:
                size = WAVE if self._tune.prune else max(1, len(candidates))
                waves = [
                    candidates[start : start + size] for start in range(0, len(candidates), size)
                ]
                return [each for wave in waves for each in self._try(wave, workers, advance)]

            setup = Setup(self._tune, self._model, lambda: self._folds.layout, self.metric, try_all)
            STRATEGIES[self._tune.method](setup)
        if self._reused:
            say(f"{self._reused} of {len(self.trials)} candidates were kept from an earlier run.")

    def _try(self, wave: list[Candidate], workers: Workers, advance: Advance) -> list[Outcome]:
        early = [t.outcome.early_cost for t in self.trials if t.outcome.early_cost is not None]
        bar = statistics.median(early) if len(early) >= WAVE else None
        outcomes: dict[int, Outcome] = {}
        reused = set[int]()
        shared: dict[str, list[tuple[int, Job]]] = defaultdict(list)
        for place, candidate in enumerate(wave):
            try:
                model, train = apply_candidate(self._model, self._train, candidate)
            except InvalidCandidate as error:
                outcomes[place] = Outcome("failed", note=str(error))
                continue
            rest = train.model_copy(update={"epochs": None, "tensorboard": False})
            rows, job_type = self._folds.row_count, self._folds.job_type
            job = job_type(model, rest, [train.epochs], self.metric, rows, self._tune.prune, bar)
            if kept := self._kept(job):
                outcomes[place] = kept
                reused.add(place)
            else:
                shared[self._key(job, with_epochs=job.prune)].append((place, job))
        advance(len(outcomes))

        # Lists usually rise, and starting with the longest jobs evens out the workers' loads.
        groups = list(shared.values())[::-1]
        jobs = [
            replace(group[0][1], epochs=[job.epochs[0] for _, job in group]) for group in groups
        ]
        folders = [self._folds.folder_for(job) for job in jobs]
        for done, results in workers(list(zip(folders, jobs, strict=True))):
            for (place, job), outcome in zip(groups[done], results, strict=True):
                write_json(self._path(job), asdict(outcome))
                outcomes[place] = outcome
                advance()
        for place, candidate in enumerate(wave):
            # Once the defaults are filled in, two candidates may prove to be one.
            settings = outcomes[place].settings
            if not settings or all(each.outcome.settings != settings for each in self.trials):
                self.trials.append(Trial(candidate, outcomes[place]))
                self._reused += place in reused
        return [outcomes[place] for place in range(len(wave))]

    def _key(self, job: Job, *, with_epochs: bool) -> str:
        settings = [job.model.model_dump(), job.train.model_dump(), job.metric, job.prune]
        return hashlib.sha256(
            json.dumps([settings, with_epochs and job.epochs]).encode()
        ).hexdigest()

    def _path(self, job: Job) -> Path:
        return self._store / f"{self._key(job, with_epochs=True)[:24]}.json"

    def _kept(self, job: Job) -> Outcome | None:
        """An earlier run's outcome, as it would come out against today's bar for pruning."""
        if not self._path(job).exists():
            return None
        outcome = Outcome(**read_json(self._path(job)))
        if is_hopeless(outcome, job.give_up_above):
            return replace(outcome, status="pruned", scores=[], note="")
        return None if outcome.status == "pruned" else outcome

    def ranked(self) -> list[Trial]:
        """The complete trials, best first. Of equals, the smaller network leads."""
        return sorted(
            (trial for trial in self.trials if trial.outcome.status == "complete"),
            key=lambda trial: (cost(self.metric, trial.outcome.mean), trial.outcome.parameters),
        )

    def winner(self) -> Trial:
        if not (ranked := self.ranked()):
            notes = [trial.outcome.note for trial in self.trials if trial.outcome.note]
            fix = ". Change tune.space, or lower train.learning_rate if the loss blew up."
            first = notes[0] if notes[0].endswith(".") else notes[0] + fix  # or it has its own
            raise FourfoldError(
                f"All {len(self.trials)} candidates of the search failed. The first: {first}"
            )
        best = ranked[0].outcome
        if self._tune.prefer == "best":
            return ranked[0]
        near = [t for t in ranked if abs(t.outcome.mean - best.mean) <= best.standard_error]
        return min(near, key=lambda trial: trial.outcome.parameters)
