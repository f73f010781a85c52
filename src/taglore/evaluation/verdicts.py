"""What a held-out score means, in plain words."""

GOOD, ROUGH, TOO_LITTLE = "good", "rough", "too little data to tell"
FEWEST_TO_JUDGE = 50  # examples

_LEAST_SCORE, _LEAST_GAIN = 0.1, 0.15


def verdict_of(score: float, baseline: float, error: float, n_examples: int) -> str:
    """Good is well above the baseline, beyond doubt. `error` is the standard error of the gain.

    Near the top of the scale, a gain is measured against what the baseline misses.
    """
    gain, wanted = score - baseline, _LEAST_GAIN * min(baseline, 1 - baseline)
    if n_examples < FEWEST_TO_JUDGE:
        return TOO_LITTLE
    return GOOD if score >= _LEAST_SCORE and gain >= max(wanted, 2 * error) else ROUGH
