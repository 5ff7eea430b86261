import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from clickvar.report.table import Table, latex_text, markdown_text

NAMES = st.text(r"ab1 <>&|\*_`[]()!#~$=+-.:;/@^", min_size=1).map(str.strip).filter(bool)


def table(name):
    return Table(name, "Caption.", pd.DataFrame({"Model": [name], "Dice": ["0.5"]}), None, [name])


@given(NAMES)
@example("<script>alert(1)</script>")
@example("![x](y) a\\|b &amp;")
@example("1. x")
@example("- x")
@example("---")
def test_a_name_comes_out_of_markdown_as_it_went_in(name):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = markdown.parse(table(name).markdown())
    _, *pieces = (token.children for token in tokens if token.type == "inline")
    assert [[(part.type, part.content) for part in piece] for piece in pieces] == [
        [("text", text)] for text in ("Model", "Dice", name, "0.5", name)
    ]
    assert not any("list" in token.type or "heading" in token.type for token in tokens)


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("a_b & 5% #1 $x", r"a\_b \& 5\% \#1 \$x"),
        ("<script>", r"\textless{}script\textgreater{}"),
        ("[1cm]*a--b\n\nc", "{[}1cm{]}{*}a-{}-b  c"),
        ("−0.5 ± 0.1 (1–2)", r"$-$0.5 $\pm$ 0.1 (1--2)"),
    ],
)
def test_latex_text(text, latex):
    assert latex_text(text) == latex


def test_latex_table():
    lines = table("a&b").latex().splitlines()
    assert r"\caption{a\&b. Caption.}" in lines  # LaTeX stops at a caption of a page's notes
    assert lines[-2].endswith(r"{\footnotesize a\&b}")
    assert r"\begin{tabular}{lr}" in lines
    assert r"a\&b & 0.5 \\" in lines


@pytest.mark.parametrize(("rows", "blocks"), [(4, 3), (30, 1)])
def test_a_wide_table_is_set_in_blocks_if_a_page_holds_them(rows, blocks):
    cells = pd.DataFrame({"Model": ["m"] * rows} | {name: name * 30 for name in "abcde"})
    latex = Table("Wide", "", cells, None, []).latex()
    lines = [line.split(" & ") for line in latex.splitlines() if " & " in line]
    heads = [line for line in lines if line[0] == "Model"]
    assert len(heads) == blocks
    assert len(set(map(len, lines))) == 1
    assert [latex.count(name * 30) for name in "abcde"] == [rows] * 5


def test_pandoc_finds_no_citation_or_superscript_in_a_name():
    assert markdown_text("@lab net^2^ box@exact") == r"\@lab net\^2\^ box@exact"
