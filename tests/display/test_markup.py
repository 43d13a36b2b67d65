"""Markdown, LaTeX and HTML, read back by real parsers: users' words stay text."""

import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

NAMES = [
    "<b>",
    "a|b",
    "50%_x",
    "$x$",
    "</style><script>x</script>",
    '"><img src=x>',
    "[1](x) ![a](b) *c* `d` ~~e~~ &amp;",
    r"\end{table} {#1} ^ \\",
    "[a] -- '' ,,",
    "R² × é ß α 猫 😀",  # noqa: RUF001
]
OUR_TAGS = {
    *("html", "head", "meta", "title", "body", "div", "style", "h1", "p"),
    *("table", "thead", "tbody", "tr", "th", "td"),
    *("svg", "g", "path", "circle", "text"),
}
MARKDOWN_TAGS = {"p", "strong", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.texts.append((self.tags[-1] if self.tags else None, data))


def rendered(result):
    markdown_it = pytest.importorskip("markdown_it")
    parser = markdown_it.MarkdownIt().enable(["table", "strikethrough"])
    return Page(parser.render(result.to_markdown()))


@pytest.mark.parametrize("name", NAMES)
def test_html_keeps_names_as_text(make, name):
    for result in make.everywhere(name):
        page = Page(result.to_html())
        assert set(page.tags) <= OUR_TAGS
        assert not page.attributes & {"src", "href"}
        assert any(tag == "p" and name in text for tag, text in page.texts)
        assert ("text", name) in page.texts


@pytest.mark.parametrize("name", NAMES)
def test_a_title_names_and_heads_the_page(make, name):
    page = Page(make.comparison().to_html(title=name))
    assert set(page.tags) <= OUR_TAGS
    assert {("title", name), ("h1", name)} <= set(page.texts)


def test_html_is_one_small_file_and_notebooks_get_the_same(make):
    thirty = make.ranking([f"model {i}" for i in range(30)])
    for result in (*make.everywhere("R²"), thirty, make.background("abcdefgh")):
        html = result.to_html()
        assert html.startswith("<!DOCTYPE html>") and html.isascii()
        assert "<svg" in html and len(html) < 60_000
        assert not re.search(r"://|url\(|@import", html)
        assert result._repr_html_() in html
        assert "mathjax_ignore" in result._repr_html_()


@pytest.mark.parametrize("name", NAMES)
def test_markdown_keeps_names_as_text(make, name):
    for result in make.everywhere(name):
        page = rendered(result)
        assert set(page.tags) <= MARKDOWN_TAGS
        assert page.texts[0][0] == "strong" and name in page.texts[0][1]
        assert not re.search(r"(?<!\\)\$", result.to_markdown())


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(r"ab1- \`*_{}[]()<>#+.!|$~&:;/=", min_size=1).map(str.strip).filter(len))
def test_any_name_fills_exactly_one_markdown_cell(make, name):
    page = rendered(make.comparison(name))
    assert set(page.tags) <= MARKDOWN_TAGS
    cells = [text for tag, text in page.texts if tag == "td" and text != "\n"]
    assert cells[:3] == [name, "43.1", "[38.9, 47.5]"]


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        ("50%_x", r"50\%\_x"),
        ("$x$", r"\$x\$"),
        ("a|b & <c>", r"a\textbar{}b \& \textless{}c\textgreater{}"),
        ("[a]--é", r"{[}a{]}-{}-\'{e}"),
        ("R² × -1", r"R\textsuperscript{2} $\times$ $-$1"),
    ],
)
def test_latex_escapes(make, name, escaped):
    latex = make.comparison(name).to_latex()
    assert f"\n{escaped} & 43.1 & " in latex
    assert rf"\caption{{{escaped} beats the baseline" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(make, tmp_path):
    long = [f"gradientboosting__learning_rate=0.{i}, max_depth=3" for i in range(70)]
    results = [r for name in NAMES for r in make.everywhere(name)]
    body = "".join(r.to_latex() + r"\clearpage" for r in [*results, make.ranking(long)])
    preamble = r"\documentclass{article}\usepackage{booktabs}"
    source = tmp_path / "report.tex"
    source.write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}", "utf-8")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", source.name]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert "Float too large" not in run.stdout
