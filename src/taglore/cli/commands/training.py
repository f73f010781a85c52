"""The commands that read data."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import taglore
from taglore.cli import options
from taglore.cli.long_runs import LongRun
from taglore.cli.reading import Data, reading_data


@reading_data
def inspect(
    data: Data,
    check_users: Annotated[
        bool, Option(help="Whether to train small models, to see if modelling users pays.")
    ] = True,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Describe tagging data: what was read, its sizes, and what it can answer."""
    from taglore.cli import fitting
    from taglore.cli.terminal import inert

    how = fitting.run_settings(seed, threads)
    for line in taglore.inspect(data.read(), check_users=check_users, **how).lines():
        print(inert(line))


@reading_data
def fit(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    jobs: options.Jobs = None,
    model: Annotated[
        Literal["lda", "itm", "hdp", "hdpitm", "hybridplsa", "labeledlda", "ffsm", "pfsm", "cpfsm"]
        | None,
        Option(case_sensitive=False, help="Train one published model, not the default blend."),
    ] = None,
    topics: Annotated[
        int | None, Option(help="With --model: how many topics, or for hdp how many to start from.")
    ] = None,
    interests: Annotated[
        int | None, Option(help="With --model itm or hdpitm: the same for interests.")
    ] = None,
    max_topics: Annotated[
        int | None, Option(help="With --model hdp or hdpitm: the most topics; by default 400.")
    ] = None,
    max_interests: Annotated[
        int | None, Option(help="With --model hdpitm: the most interests; by default 80.")
    ] = None,
    sweeps: Annotated[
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
    cluster: options.Cluster = None,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    memory_limit: options.MemoryLimit = None,
) -> None:
    """Learn from tagging data, and write a model file."""
    sizes = {"topics": topics, "interests": interests, "sweeps": sweeps, "chains": chains}
    caps = {"max-topics": max_topics, "max-interests": max_interests}
    settings = sizes | caps | {"alpha": alpha, "vectors": vectors}
    run = LongRun(
        "fit", output, checkpoint, cluster=cluster, resume=resume, memory_limit=memory_limit
    )
    with run.watched():
        from taglore.cli import fitting

        train = fitting.trainer(model, jobs, settings, fitting.run_settings(seed, threads))
        fitting.check_destination(output, data.paths)
        fitting.fit_and_save(data.read(), partial(train, **run.arguments), output)


@reading_data
def evaluate(
    data: Data,
    jobs: options.Jobs = None,
    models: Annotated[
        list[str] | None,
        options.several("MODEL", "Only this published model, or none.", "--model", "--models"),
    ] = None,
    split: Annotated[
        Literal["random", "time"], Option(help="Hold out a random part, or the latest.")
    ] = "random",
    n: Annotated[int, Option("-n", "--n", help="The length of a list.")] = 10,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    form: options.Format = None,
    output: options.AnswerFile = None,
) -> None:
    """Measure the answers on held-out data, beside the published models and a baseline."""
    from taglore.cli import fitting, tables
    from taglore.cli.output import Output

    out, how = Output(form, output, *data.paths), fitting.run_settings(seed, threads)
    figures = fitting.evaluated(data.read(), jobs, models, split=split, n=n, **how)
    out.write(figures, tables.evaluation_lines)
