"""`taglore update` and `taglore forget`."""

import errno
import os

import pytest

import taglore

ROWS = "user,item,tag\n" + "".join(f"u{n % 5},i{n % 7},t{n % 3}\n" for n in range(30))


@pytest.fixture
def model(cli, write, tmp_path):
    titles = write("item,title\ni1,The First\n", "items.csv")
    options = "--model", "lda", "--n-sweeps", 5, "--no-fold-case", "--ignore-tags", "todo"
    cli("fit", write(ROWS), titles, "-o", tmp_path / "m.lore", *options)
    return tmp_path / "m.lore"


def rows_of(model):
    return taglore.load(model).data.taggings


def test_new_rows_are_added_in_place_under_the_models_settings(cli, model, write):
    new = write("user,item,tag\nv,j,T1\nv,j,todo\n", "new.csv")
    printed = cli("update", model, new, "--mode", "add")
    assert "New: 1 tagging, 1 user, 1 item, 1 tag. Gone: nothing." in printed.err
    assert rows_of(model).row(-1) == ("j", "T1", "v")


def test_a_full_export_replaces_the_rows(cli, model, write):
    before, export = model.read_bytes(), write(ROWS.replace("t2", "todo"))
    printed = cli("update", model, export, "-o", model.with_name("next.lore"))
    assert "New: nothing. Gone: 10 taggings, 1 item description, 1 tag." in printed.err
    assert len(rows_of(model.with_name("next.lore"))) == 20
    assert model.read_bytes() == before


def test_a_few_new_rows_do_not_replace_everything_by_mistake(cli, model, write):
    new = write("user,item,tag\nv,j,t1\n", "new.csv")
    assert "use --mode add" in cli("update", model, new, status=2).err
    assert len(rows_of(model)) == 30
    cli("update", model, new, "-o", model)
    assert len(rows_of(model)) == 1


def test_a_file_that_is_left_out_does_not_empty_its_table(cli, model, write):
    assert "has 0 item descriptions" in cli("update", model, write(ROWS), status=2).err


@pytest.mark.parametrize("rows", ["", "v,j,todo\n"])
def test_a_night_without_new_rows_is_no_mistake(cli, model, write, rows):
    new = write(f"user,item,tag\n{rows}", "new.csv")
    printed = cli("update", model, new, "--mode", "add", "--ignore-tags", "todo")
    assert "no rows to add" in printed.err
    cli("update", model, new, write("user,item\nv,i1\n", "likes.csv"), "--mode", "add")
    assert (len(rows_of(model)), len(taglore.load(model).data.interactions)) == (30, 1)


def test_a_tag_is_rare_by_all_rows_and_not_by_the_new_ones(cli, model, write):
    new = write("user,item,tag\nv,j,t1\nv,j,rare\n", "new.csv")
    cli("update", model, new, "--mode", "add", "--min-tag-count", 3)
    assert rows_of(model).filter(item="j")["tag"].to_list() == ["t1"]


def test_forgetting_takes_titles_lasts_and_may_be_repeated(cli, model, write):
    printed = cli("forget", model, "--user", "u0", "--item", "The First")
    assert "Gone: 10 taggings, 1 item description, 1 user, 1 item." in printed.err
    cli("update", model, write(ROWS), model.with_name("items.csv"))
    assert "No row has changed" in cli("forget", model, "--user", "u0", "--item", "i1").err
    assert len(rows_of(model)) == 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "Give a --user"), (["--user", "u9"], "no user 'u9'"), (["--item", "x"], "no item 'x'")],
)
def test_a_mistake_in_forgetting_is_one_line(cli, model, arguments, message):
    (line,) = cli("forget", model, *arguments, status=2).err.splitlines()
    assert message in line


def test_an_update_does_not_undo_a_deletion_made_meanwhile(cli, model, write, monkeypatch):
    update = taglore.Lore.update

    def overtaken(lore, *arguments, **options):
        lore.forget(users="u0").save(other := model.with_name("other.lore"))
        other.replace(model)  # which takes no lock
        return update(lore, *arguments, **options)

    monkeypatch.setattr(taglore.Lore, "update", overtaken)
    assert "changed in the meantime" in cli("update", model, write(ROWS), "-o", model, status=2).err
    assert "u0" not in rows_of(model)["user"]


def test_a_full_disk_at_the_end_says_how_to_go_on(cli, model, write, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before, command = model.read_bytes(), ("update", model, write(ROWS + "v,j,t1\n"), "-o", model)
    with monkeypatch.context() as patch:
        patch.setattr("shutil.copymode", full)  # which only a file that is replaced needs
        message = cli(*command, status=2).err.splitlines()[-1]
    assert "No space left on device. The work so far is in" in message
    assert model.read_bytes() == before
    assert "Going on from" in cli(*command, "--resume").err
    assert not list(model.parent.glob("*checkpoint"))


def test_forgetting_says_which_items_lose_their_tags_and_keep_their_text(cli, write, tmp_path):
    rows, model = write("user,item,tag\nu,a,x\nv,b,x\n"), tmp_path / "m.lore"
    cli(
        "fit",
        rows,
        write("item,title\na,First\n", "items.csv"),
        "-o",
        model,
        "--model",
        "lda",
        "--n-sweeps",
        5,
    )
    assert "1 item lost every tag" in cli("forget", model, "--user", "u").err
