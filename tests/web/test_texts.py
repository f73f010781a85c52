"""How an item's text, a pasted one and a title are shown."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import taglore
from taglore.web import texts
from taglore.web.formulas import typeset, with_formulas


def credited(text):
    """Every word, even one in markup or a formula."""
    words = re.finditer("[A-Za-z]+", text)
    return [{"start": one.start(), "end": one.end(), "tag": "t", "score": 1} for one in words]


def outline(marked):
    signs = {"image": "[image]", "line": "⏎", "formula": "[formula]", "display": "[display]"}
    return [
        (block.kind, "".join(signs.get(piece.kind, piece.text) for piece in block.pieces).strip())
        for block in marked.blocks
    ]


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("Why is <Z> zero?\nList<Qubit>", [("paragraph", "Why is <Z> zero?⏎List<Qubit>")]),
        ("One.\r\n\r\nTwo &amp; a<b", [("paragraph", "One."), ("paragraph", "Two & a<b")]),
        (
            '<p>See<br><a href="x"><img src="y"></a></p>\n'
            "<pre><code>if a &lt; $b$:\n  c\n</code></pre>",
            [("paragraph", "See⏎[image]"), ("listing", "if a < $b$:\n  c")],
        ),
        (
            "Run:\n```sh\nls $x$\n  pwd\n```\n![a cat](cat.png) `$y$`",
            [("paragraph", "Run:⏎"), ("listing", "ls $x$\n  pwd"), ("paragraph", "[image] $y$")],
        ),
        (
            "<ul>\n<li><p>a</p></li>\n<li>b</li></ul>c",
            [("item", "a"), ("item", "b"), ("paragraph", "c")],
        ),
        ("<p>a<!-- b</p> --><script>c</script> <T></p>", [("paragraph", "a <T>")]),
        (
            r"<p>$x$, $ \psi $, $|\$\rangle$ and \(y\): $$z$$ "
            r"\begin{align*}a&amp;=b\end{align*}</p>",
            [("paragraph", "[formula], [formula], [formula] and [formula]: [display] [display]")],
        ),
    ],
)
def test_an_items_text_keeps_its_shape(text, blocks):
    assert outline(texts.formatted(text, [])) == blocks


@pytest.mark.parametrize(
    "text", ["$5 and $10", "$5-$10", "A$AP Rocky & A$AP Ferg", "$uicideboy$", "$HOME/$USER", "$$"]
)
def test_dollars_are_not_always_a_formula(text):
    assert "<math" not in with_formulas(text)


def test_words_are_marked_in_prose_and_code_but_not_in_a_formula():
    text = r"<p>The state $\text{state} x$ of <code>qubit</code></p>"
    (block,) = texts.formatted(text, credited(text)).blocks
    assert [piece.text for piece in block.pieces if piece.tag] == ["The", "state", "of", "qubit"]


@given(st.lists(st.sampled_from(["<p>", "</p>", "&lt;", "$", "\\x", "a", " ", "\n", "`", "<!--"])))
def test_a_pasted_text_is_shown_as_it_is(parts):
    text = "".join(parts)
    (block,) = texts.pasted(text, credited(text)).blocks
    assert "".join(piece.text for piece in block.pieces) == text


def test_an_excerpt_is_one_line_and_cuts_no_formula():
    text = r"<p>Left out. The state</p><p>is $$\alpha + b$$ here.</p>"
    pieces = texts.excerpt(text, text.index("The"), text.index("+"))
    assert re.sub("<[^>]*>| ", "", "".join(str(piece.text) for piece in pieces)) == "Thestateisα+b"
    assert pieces[-1].kind == "formula"


@pytest.mark.parametrize(
    "tex",
    [
        r"$\text{<script>alert(1)</script>}$",
        r"$\href{javascript:alert(1)}{x}$",
        r'$\style{position:fixed}{x} \class{a" onclick="b}{y} \color{red} z$',
        r"$\unicode{3c;img src=x onerror=alert(1)&#x3e}$",
    ],
)
def test_a_formula_makes_only_mathml(tex):
    for element in ElementTree.fromstring(typeset(tex)).iter():
        assert element.tag.startswith("m")
        assert element.attrib.keys() <= {"display", "stretchy"}


@pytest.mark.parametrize(
    "tex", ["$x^$", r"$\left( <$", r"$\newcommand{\a}{\a\a}\a$", "$" + "{" * 3000]
)
def test_a_formula_that_cannot_be_typeset_is_shown_as_written(tex):
    assert ElementTree.fromstring(typeset(tex)).text == tex


def test_the_pages_show_all_that(client_for, tmp_path):
    body = '<p>A state $\\psi$<img src="x"></p><pre><code>gate\n  List&lt;Qubit&gt;</code></pre>'
    items = {"item": ["a", "b"], "title": ["On $x^2$", "Other"], "text": [body, "other words"]}
    data = taglore.Folksonomy({"item": ["a", "b"], "tag": ["s", "t"]}, items=items)
    taglore.models.LabeledLDA(n_sweeps=2).fit(data).save(tmp_path / "m.lore")
    client = client_for(tmp_path / "m.lore")
    page = re.sub("</?mark[^>]*>", "", client.get("/item?id=a").text)
    assert '<mi>ψ</mi></mrow></math><span class="image">image</span></p>' in page
    assert "<pre><code>gate\n  List&lt;Qubit&gt;</code></pre>" in page
    page = client.get("/tag?id=s").text
    assert "<msup><mi>x</mi><mn>2</mn></msup>" in page
    assert "<mi>ψ</mi>" in page
