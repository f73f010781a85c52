"""CPFSM's prior, from word vectors."""

import gzip
import io
import struct
import zipfile

import pytest

import taglore
from taglore.models import CPFSM

TAGS = ["sci-fi", "Science Fiction", "romance"]
DATA = taglore.Folksonomy({"item": [1, 2, 3], "tag": TAGS, "user": list("uvw")})
VECTORS = "5 3\nSci-Fi 3 4 0 \nscience 1 0 0\nfiction 0 0 1\nsci-fi 9 9 9\nromance 0 -2 0\n"

BINARY = b"5 3\n" + b"".join(
    name.encode() + b" " + struct.pack("<3f", *map(float, numbers)) + b"\n"
    for name, *numbers in map(str.split, VECTORS.splitlines()[1:])
)


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("README", "About these.")
        archive.writestr("words.vec", content)
    return packed.getvalue()


def priors(vectors):
    related = CPFSM(vectors=vectors, n_sweeps=2).fit(DATA).related_tags("sci-fi")
    return dict(related["related", "prior"].rows())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.vec", VECTORS),
        ("no-header.txt", VECTORS.partition("\n")[2]),
        ("windows.vec", VECTORS.replace("\n", "\r\n").encode("utf-8-sig")),
        ("words.vec.gz", gzip.compress(VECTORS.encode())),
        ("words.zip", zipped(VECTORS)),
        ("words.bin", BINARY),
        ("words.bin.gz", gzip.compress(BINARY)),
    ],
    ids=lambda value: value if "." in str(value)[-5:] else "",
)
def test_a_tag_has_its_own_vector_or_the_sum_of_its_words(write, name, content):
    expected = {"Science Fiction": 0.6 / 2**0.5, "romance": -0.8}
    assert priors(write(content, name)) == pytest.approx(expected)


@pytest.mark.parametrize("between", [" ", "\t"])
@pytest.mark.parametrize("first", range(4))
def test_a_name_may_have_spaces_on_any_line(write, first, between):
    entries = [
        ("science fiction", "0 3 4"),
        ("sci-fi films", "9 9 9"),
        ("sci-fi", "3 4 0"),
        ("science", "1 0 0"),
    ]
    entries = [*entries[first:], *entries[:first], ("romance 2.0", "9 9 9"), ("romance", "0 -2 0")]
    path = write("".join(f"{name}{between}{numbers}\n" for name, numbers in entries), "tags.vec")
    assert priors(path) == pytest.approx({"Science Fiction": 0.48, "romance": -0.8})


def test_tags_without_a_vector_are_reported(write):
    with pytest.warns(taglore.DataWarning, match="1 of 3 tags, such as 'romance'"):
        assert priors(write(VECTORS.replace("romance", "other"), "words.vec"))["romance"] == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VECTORS.replace("1 0 0", "1 0"), "line 3: expected a word and 3 numbers"),
        (VECTORS.replace("1 0 0", "1 0 nan"), "line 3"),
        (b"\xba\x16O/\x0c\x00\x00\x00", "is a fastText model"),
        (BINARY[:-6], "cut off"),
        ("", "none of the most used tags"),
    ],
    ids=["short", "not finite", "fastText", "cut off", "empty"],
)
def test_a_bad_file_is_refused(write, content, message):
    with pytest.raises(taglore.DataError, match=message):
        priors(write(content, "words.vec"))


def test_a_missing_source_is_named(tmp_path):
    with pytest.raises(taglore.DataError, match="no file of vectors at"):
        priors("folder/words.vec")
    pytest.importorskip("onnxruntime")
    with pytest.raises(taglore.DataError, match=r"has no onnx/model\.onnx"):
        priors(tmp_path)


def test_an_embedding_model_knows_synonyms(minilm):
    found = priors(minilm)
    assert found["Science Fiction"] > found["romance"] + 0.2
