"""The commands that read data."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import taglore
from taglore.cli import options
from taglore.cli.long_runs import LongRun
from taglore.cli.reading import Data


def inspect(
    *,
    data: Data,
    check_users: Annotated[
        bool, Option(help="Whether to train small models, to see if modelling users pays.")
    ] = True,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Describe tagging data, and what it can answer."""
    from taglore.cli import fitting
    from taglore.cli.terminal import inert

    how = fitting.run_settings(seed, threads)
    for line in taglore.inspect(data.read(), check_users=check_users, **how).lines():
        print(inert(line))


def fit(
    *,
    data: Data,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    jobs: options.Jobs = None,
    model: Annotated[
        Literal["lda", "itm", "hdp", "hdpitm", "hybridplsa", "labeledlda", "ffsm", "pfsm", "cpfsm"]
        | None,
        Option(case_sensitive=False, help="Train one published model, not the default blend."),
    ] = None,
    n_topics: Annotated[
        int | None, Option(help="With --model: how many topics, or for hdp how many to start from.")
    ] = None,
    n_interests: Annotated[
        int | None, Option(help="With --model itm or hdpitm: the same for interests.")
    ] = None,
    max_topics: Annotated[
        int | None, Option(help="With --model hdp or hdpitm: the most topics; by default 400.")
    ] = None,
    max_interests: Annotated[
        int | None, Option(help="With --model hdpitm: the most interests; by default 80.")
    ] = None,
    n_sweeps: Annotated[
        int | None, Option(help="With --model: how many sweeps; by default until converged.")
    ] = None,
    chains: Annotated[int | None, Option(help="With --model: how many runs to average.")] = None,
    alpha: Annotated[
        float | None,
        Option(help="With --model: the prior on topics, or for hybridplsa the users' weight."),
    ] = None,
    vectors: Annotated[
        str | None,
        Option(help="With --model cpfsm: a .vec file, or an embedding model's OWNER/NAME."),
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    endurance: options.Endurance,
) -> None:
    """Learn from tagging data, and write a model file."""
    settings = {
        "n_topics": n_topics,
        "n_interests": n_interests,
        "max_topics": max_topics,
        "max_interests": max_interests,
        "n_sweeps": n_sweeps,
        "chains": chains,
        "alpha": alpha,
        "vectors": vectors,
    }
    run = LongRun("fit", output, endurance)
    with run.watched(*data.paths, *([Path(vectors)] if vectors else [])):
        from taglore.cli import fitting

        train = fitting.trainer(model, jobs, settings, fitting.run_settings(seed, threads))
        fitting.fit_and_save(data.read(), partial(train, **run.arguments), output)


def evaluate(
    *,
    data: Data,
    jobs: options.Jobs = None,
    models: Annotated[
        list[str] | None,
        options.several("MODEL", "Only this published model, or none.", "--model", "--models"),
    ] = None,
    default: Annotated[bool, Option(help="Whether to measure what a plain fit gives.")] = True,
    split: Annotated[
        Literal["random", "time"], Option(help="Hold out a random part, or the latest.")
    ] = "random",
    n: Annotated[int, Option("-n", "--n", help="The length of a list.")] = 10,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    answer: options.Answer,
) -> None:
    """Measure the answers on held-out data, beside other methods."""
    from taglore.cli import fitting, tables

    out, how = answer.opened(*data.paths), fitting.run_settings(seed, threads)
    figures = fitting.evaluated(data.read(), jobs, models, default=default, split=split, n=n, **how)
    out.write(figures, tables.evaluation_lines)
