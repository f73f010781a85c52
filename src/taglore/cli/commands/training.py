"""The commands that read data, or train and write a model."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import taglore
from taglore.cli import options, tables
from taglore.cli.long_runs import long_run
from taglore.cli.terminal import escaped
from taglore.errors import SettingError

ModelName = Literal[
    "lda", "itm", "contentitm", "hdp", "hdpitm", "hybridplsa", "labeledlda", "ffsm", "pfsm", "cpfsm"
]
Destination = Annotated[
    Path | None, Option("--output", "-o", help="The model file to write; by default MODEL itself.")
]


@dataclass(frozen=True)
class ModelSettings:
    n_topics: Annotated[
        int | None, Option(help="With --model: how many topics, or for hdp how many to start from.")
    ] = None
    n_interests: Annotated[
        int | None, Option(help="With --model itm or hdpitm: the same for interests.")
    ] = None
    max_topics: Annotated[
        int | None, Option(help="With --model hdp or hdpitm: the most topics; by default 400.")
    ] = None
    max_interests: Annotated[
        int | None, Option(help="With --model hdpitm: the most interests; by default 80.")
    ] = None
    n_sweeps: Annotated[
        int | None, Option(help="With --model: how many sweeps; by default until converged.")
    ] = None
    chains: Annotated[int | None, Option(help="With --model: how many runs to average.")] = None
    alpha: Annotated[
        float | None,
        Option(help="With --model: the prior on topics, or for hybridplsa the users' weight."),
    ] = None
    vectors: Annotated[
        str | None,
        Option(help="With --model cpfsm: a .vec file, or an embedding model's OWNER/NAME."),
    ] = None


@dataclass(frozen=True)
class DocumentOptions:
    documents: Annotated[
        bool,
        Option(
            "--documents",
            help="DATA has a text a line, or is .jsonl of word lists, or .mtx or .npz of counts.",
        ),
    ] = False
    vocabulary: Annotated[
        Path | None, Option(metavar="FILE", help="With --model: its words or columns, one a line.")
    ] = None


def inspect(
    *,
    data: options.ReadOptions,
    check_users: Annotated[
        bool, Option(help="Whether to train small models, to see if modelling users helps.")
    ] = True,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Describe tagging data, and what it can answer."""
    report = taglore.inspect(data.read(), check_users=check_users, seed=seed, threads=threads)
    for line in report.lines():
        print(escaped(line))


def fit(
    *,
    data: options.ReadOptions,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    jobs: options.Jobs = None,
    model: Annotated[
        ModelName | None,
        Option(case_sensitive=False, help="Train one published model, not the default blend."),
    ] = None,
    blend: options.BlendOptions,
    settings: ModelSettings,
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="With --model: any setting, as in eta=0.05 or alpha=1,2,2. May be repeated.",
        ),
    ] = None,
    corpus: DocumentOptions,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    run_options: options.RunOptions,
    scan: Annotated[
        bool,
        Option("--scan", help="With --cluster and --model: the workers read DATA's parts."),
    ] = False,
    rows: Annotated[bool, Option(help="Whether the model file holds the training rows.")] = True,
) -> None:
    """Learn from tagging data, and write a model file."""
    if scan and not (model and run_options.cluster and not corpus.documents):
        raise SettingError("--scan needs a --cluster and a --model, and takes no --documents.")
    assigned = options.named_values("--set", assignments or [])
    files = settings.vectors, corpus.vocabulary, *map(assigned.get, ("vectors", "similarity"))
    inputs = [*data.paths, *blend.paths, *(Path(f) for f in files if isinstance(f, str | Path))]
    with long_run("fit", output, run_options, *inputs) as arguments:
        from taglore.cli import documents, fitting

        flags = {name: value for name, value in vars(settings).items() if value is not None}
        read, words = None, documents.read_vocabulary(corpus.vocabulary, data.encoding)
        if corpus.documents:
            read, words = documents.read(data.paths, data.encoding, words)
        if words and (model or corpus.vocabulary):
            assigned["vocabulary"] = words
        given = flags, assigned, blend.arguments()
        train = fitting.trainer(model, jobs, *given, seed=seed, threads=threads)
        given_data = data.scan() if scan else read or data.read()
        fitting.fit_and_save(given_data, partial(train, **arguments), output, rows=rows)


def evaluate(
    *,
    data: options.ReadOptions,
    jobs: options.Jobs = None,
    models: Annotated[
        list[str] | None,
        options.repeatable("MODEL", "Only this published model, or none.", "--model"),
    ] = None,
    default: Annotated[bool, Option(help="Whether to also measure the default blend.")] = True,
    split: Annotated[
        Literal["auto", "random", "time"],
        Option(help="Hold out a random part, or the latest; auto does that for recommend alone."),
    ] = "auto",
    n: Annotated[int, Option("-n", "--n", help="The length of a list.")] = 10,
    blend: options.BlendOptions,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    output: options.OutputOptions,
) -> None:
    """Measure the answers on held-out data, beside other methods."""
    from taglore.cli import fitting

    out = output.open(*data.paths, *blend.paths)
    settings = blend.arguments() | {"split": split, "n": n, "seed": seed, "threads": threads}
    figures = fitting.evaluated(data.read(), jobs, models, default=default, **settings)
    out.write(figures, tables.evaluation_lines)


def update(
    *,
    model: options.ModelFile,
    data: options.UpdateOptions,
    mode: Annotated[
        Literal["replace", "add"],
        Option(help="Whether DATA is a full export, which replaces all rows, or new rows only."),
    ] = "replace",
    journal: Annotated[
        Path | None, Option(metavar="FILE", help="Add the new events of this server's journal.")
    ] = None,
    refit: Annotated[
        bool, Option("--refit", help="Train from scratch, with the model's settings.")
    ] = False,
    output: Destination = None,
    rows: Annotated[
        bool | None,
        Option(help="Whether the new file holds the training rows; by default if MODEL does."),
    ] = None,
    threads: options.Threads = None,
    run_options: options.RunOptions,
) -> None:
    """Bring a model up to date, much faster than a new fit.

    The model remembers the options that its data was read with, apart from --sql.
    """
    if not (data.sources or journal or rows is False):
        raise SettingError("Give the DATA to update from, a --journal, or both.")
    inputs = [*data.paths, *filter(None, [journal])]
    with long_run("update", output or model, run_options, *inputs) as arguments:
        from taglore.cli.updating import Revision

        revision = Revision(model, output, journal, rows=rows)
        revision.update(data, mode, refit=refit, threads=threads, **arguments)


def forget(
    *,
    model: options.ModelFile,
    users: Annotated[
        list[str] | None, options.repeatable("USER", "A user to forget.", "--user")
    ] = None,
    items: Annotated[
        list[str] | None, options.repeatable("ITEM", "An item to forget.", "--item")
    ] = None,
    naming: options.NameOptions,
    journal: Annotated[
        Path | None, Option(metavar="FILE", help="Erase their events from this journal too.")
    ] = None,
    on_unknown: Annotated[
        Literal["raise", "fallback"],
        Option(help="With fallback, an id that has no rows yet is excluded from now on."),
    ] = "raise",
    output: Destination = None,
    threads: options.Threads = None,
) -> None:
    """Remove users or items from a model, and from later updates."""
    if not (users or items):
        raise SettingError("Give a --user or an --item to forget.")
    with long_run("update", output or model, options.RunOptions()):
        from taglore.cli.updating import Revision

        revision = Revision(model, output, journal)
        revision.forget(users or [], items or [], naming, on_unknown=on_unknown, threads=threads)
