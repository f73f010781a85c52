"""How hard the default `fit` works."""

from dataclasses import dataclass

from taglore.data.encoded import Encoded
from taglore.models import ITM

# For the same time, many short chains rank items better than a few long ones.
_SWEEPS, _WARM_SWEEPS = 200, 40
_MOST_CHAINS, _FEWEST_CHAINS = 8, 2
_TOKENS_IN_ALL_CHAINS = 8_000_000


@dataclass(frozen=True)
class Effort:
    seed: int
    threads: int | None
    progress: bool | None

    def topic_model(self, data: Encoded, *, is_trial: bool = False) -> ITM | None:
        """The ITM that jobs share, if there are taggings. A trial only serves to learn weights."""
        if data.taggings.is_empty():
            return None
        affordable = _TOKENS_IN_ALL_CHAINS // int(data.tokens_by_tagging().sum())
        chains = min(max(affordable, _FEWEST_CHAINS), _MOST_CHAINS)
        model = ITM(
            n_sweeps=_SWEEPS,
            warm_sweeps=_WARM_SWEEPS,
            chains=chains // 2 if is_trial else chains,
            seed=self.seed,
            threads=self.threads,
            progress=self.progress,
        )
        return model._fit(data, label="Weighing signals" if is_trial else "Finding topics  ")
