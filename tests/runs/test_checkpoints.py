"""A run that is broken off and resumed ends as an unbroken one does."""

import errno
import math
import os
from dataclasses import replace
from functools import partial

import pytest
from training_runs import MODELS, saved, sharded_data

import taglore
from taglore.models import CPFSM, HDPITM, ITM, LDA
from taglore.runtime import checkpoint, loop


class Breaker:
    """Counts sweeps, and breaks a run off after some."""

    def __init__(self, monkeypatch):
        self.n_sweeps, self._last, sweep = 0, math.inf, loop.Run._sweep

        def counted(*arguments):
            if self.n_sweeps >= self._last:
                raise KeyboardInterrupt
            self.n_sweeps += 1
            sweep(*arguments)

        monkeypatch.setattr(loop.Run, "_sweep", counted)
        monkeypatch.setattr(os, "fsync", lambda _: None)
        # Seven is out of step with measuring, averaging and every phase.
        is_due = property(lambda place: place.store is not None and self.n_sweeps % 7 == 0)
        monkeypatch.setattr(checkpoint.Checkpoint, "is_due", is_due)

    def after(self, n_sweeps, train):
        """What was trained, or None if it was broken off."""
        self.n_sweeps, self._last = 0, n_sweeps
        try:
            return train()
        except KeyboardInterrupt:
            return None
        finally:
            self._last = math.inf


@pytest.fixture
def breaker(monkeypatch):
    return Breaker(monkeypatch)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "checkpoint"


@pytest.fixture
def unfinished(breaker, folder, demo):
    """Trains the model of which `folder` has 21 sweeps."""
    train = partial(LDA(n_sweeps=40).fit, demo, checkpoint=folder)
    assert breaker.after(22, train) is None
    return train


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same_in_pieces(train, breaker, tmp_path, n_pieces):
    expected = saved(breaker.after(math.inf, train), tmp_path)
    piece, folder = max(breaker.n_sweeps // n_pieces, 8), tmp_path / "checkpoint"
    resume = partial(train, checkpoint=folder, resume=True)
    assert breaker.after(piece, resume) is None
    trained = next(filter(None, (breaker.after(piece, resume) for _ in range(3 * n_pieces))))
    assert folder.exists()
    assert saved(trained, tmp_path) == expected
    assert not folder.exists()


@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_the_same_in_pieces(name, demo, breaker, tmp_path):
    assert_same_in_pieces(partial(replace(MODELS[name]).fit, demo), breaker, tmp_path, 12)


@pytest.mark.parametrize("kind", [ITM, HDPITM])
def test_sharded_chains_are_the_same_in_pieces(kind, breaker, tmp_path):
    train = partial(kind(n_topics=10, n_sweeps=30, average_last=12).fit, sharded_data())
    assert_same_in_pieces(train, breaker, tmp_path, 4)


@pytest.mark.slow
def test_the_default_fit_is_the_same_in_pieces(demo, breaker, tmp_path):
    assert_same_in_pieces(partial(taglore.fit, demo), breaker, tmp_path, 5)


def test_an_update_is_the_same_in_pieces(demo, demo_lore, breaker, tmp_path):
    fewer = taglore.Folksonomy(demo.taggings[100:], demo.interactions, demo.items)
    assert_same_in_pieces(partial(demo_lore.update, fewer), breaker, tmp_path, 3)


def test_tuning_trials_are_not_run_again(breaker, folder):
    train = partial(replace(MODELS["PFSM"], max_item_tags=3).fit, sharded_data(), checkpoint=folder)
    breaker.after(math.inf, partial(train, checkpoint=None))
    in_all = breaker.n_sweeps
    assert breaker.after(90, train) is None
    breaker.after(math.inf, train)
    assert breaker.n_sweeps == in_all - 80


def test_only_the_sweeps_since_the_checkpoint_are_run(unfinished, breaker):
    assert breaker.after(math.inf, unfinished).n_sweeps_ == 40
    assert breaker.n_sweeps == 19


def test_a_finished_model_is_kept_until_it_is_saved(unfinished, breaker):
    unfinished()
    assert breaker.after(0, unfinished).n_sweeps_ == 40


def test_the_order_of_rows_and_the_threads_may_differ(unfinished, breaker, demo, folder):
    data = taglore.Folksonomy(demo.taggings.reverse(), demo.interactions, demo.items.reverse())
    model = LDA(n_sweeps=40, threads=3)
    assert breaker.after(19, partial(model.fit, data, checkpoint=folder, resume=True))


@pytest.mark.parametrize(
    ("what", "named"),
    [
        ("other data", "the rows"),
        ("other settings", "seed was 0, and is now 1"),
        ("other versions", "taglore was [^ ]+, and is now 99"),
    ],
)
def test_the_checkpoint_of_another_run_is_refused(
    unfinished, demo, folder, monkeypatch, what, named
):
    before, model = files_in(folder), LDA(n_sweeps=40, seed=int(what == "other settings"))
    if what == "other data":
        demo = taglore.Folksonomy(demo.taggings[1:], demo.interactions, demo.items)
    if what == "other versions":
        monkeypatch.setattr(checkpoint, "__version__", "99")
    with pytest.raises(
        taglore.ModelFileError, match=rf"is of {what}[^(]*\({named}\)\. Give the same"
    ):
        model.fit(demo, checkpoint=folder, resume=True)
    assert files_in(folder) == before


def test_a_refusal_names_the_model_or_the_datas_setting(unfinished, demo, folder):
    with pytest.raises(taglore.ModelFileError, match=r"\(model was lda, and is now the default\)"):
        taglore.fit(demo, seed=1, checkpoint=folder, resume=True)
    capped = taglore.Folksonomy(demo.taggings, demo.interactions, demo.items, tagger_cap=9)
    with pytest.raises(taglore.ModelFileError, match=r"\(tagger_cap was None, and is now 9\)"):
        LDA(n_sweeps=40).fit(capped, checkpoint=folder, resume=True)


def test_changed_vectors_are_other_settings(demo, folder, write):
    model = CPFSM(n_sweeps=5, max_tags=1, vectors=write("", "tags.vec"))
    tags = demo.taggings["tag"].unique().sort().to_list()
    write("".join(f"{tag} 1 0\n" for tag in tags), "tags.vec")
    model.fit(demo, checkpoint=folder)
    write("".join(f"{tag} 1 0.5\n" for tag in tags), "tags.vec")
    with pytest.raises(taglore.ModelFileError, match=r"other settings \(vectors\)"):
        model.fit(demo, checkpoint=folder, resume=True)


def test_another_run_spares_all_that_is_in_the_folder(unfinished, demo, folder, tmp_path):
    (folder / "notes.txt").write_text("mine")
    before = files_in(folder)
    saved(LDA(n_sweeps=5).fit(demo, checkpoint=folder), tmp_path)
    assert files_in(folder) == before


def test_a_checkpoint_is_not_read_as_data(unfinished, demo, tmp_path):
    demo.taggings.write_csv(tmp_path / "tags.csv")
    assert taglore.read(tmp_path).report == taglore.read(tmp_path / "tags.csv").report


def test_a_damaged_part_is_done_again(unfinished, folder, tmp_path, caplog):
    for path, content in files_in(folder).items():
        path.write_bytes(content[:-300])
    assert saved(unfinished(), tmp_path) == saved(unfinished(checkpoint=None), tmp_path)
    assert "damaged" in caplog.text


def test_a_full_disk_loses_nothing(unfinished, folder, write, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    old, before = write("old", "m.lore"), files_in(folder)
    monkeypatch.setattr(os, "fsync", full)
    model = unfinished()
    with pytest.raises(taglore.ModelFileError, match="No space left"):
        model.save(old)
    assert caplog.text.count("No space left on device. Training goes on.") == 1
    assert (old.read_text(), files_in(folder)) == ("old", before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"resume": True}, "needs the checkpoint"),
        ({"checkpoint": True}, "path of a folder"),
        ({"checkpoint": __file__}, "not a folder"),
        ({"checkpoint": "no/such/place"}, "there is no folder"),
    ],
)
def test_bad_arguments_are_refused(demo, arguments, message):
    with pytest.raises(taglore.TagloreError, match=message):
        taglore.fit(demo, **arguments)
