import io
import re
import sys

import pytest

from taglore.models import LDA


class NotebookStream(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream", "progress", "shown"),
    [(NotebookStream, None, True), (NotebookStream, False, False), (io.StringIO, None, False)],
)
def test_a_notebook_gets_one_line_that_is_rewritten(demo, monkeypatch, stream, progress, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    LDA(n_sweeps=12, progress=progress).fit(demo)
    expected = r"(\rLDA [^\r\n]*)+\rLDA +12/12 sweeps +\d+ s\n" if shown else ""
    assert re.fullmatch(expected, sys.stderr.getvalue())
