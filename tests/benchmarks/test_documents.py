"""The short page, the full tables and the README agree with what was measured, and link up."""

import re

import overview
import pytest
import tables

from anchors import jupyter_anchors

BOOK = tables.ROOT / "book"
documents = pytest.mark.parametrize("file", tables.DOCUMENTS, ids=lambda file: file.name)


@documents
def test_each_marker_stands_once_and_is_closed_and_filled(file):
    text = file.read_text("utf-8")
    marks = re.findall("<!-- (.*?) -->", text)
    assert marks[1::2] == ["end"] * len(set(marks[::2]))
    assert not re.search(r"-->\s*<!-- end", text)


@documents
def test_no_sentence_has_a_marker_at_the_start_of_a_line(file):
    """Markdown would take that whole line for HTML."""
    assert not re.findall(r"^[ -]*<!--.*?-->.+", file.read_text("utf-8"), re.MULTILINE)


def test_the_headlines_are_those_of_the_data():
    written = "".join(file.read_text("utf-8") for file in tables.DOCUMENTS)
    for name, text in overview.texts(overview.read()).items():
        assert f"<!-- {name} -->{text}<!-- end -->" in written


def test_links_to_and_from_the_full_tables_lead_to_a_heading():
    results = tables.DOCUMENTS[0]
    for file in [results, *BOOK.glob("*.md"), *BOOK.glob("*.ipynb")]:
        for path, anchor in re.findall(r"\]\(([\w./]*)#([\w-]+)\)", file.read_text("utf-8")):
            target = (file.parent / path).resolve() if path else file
            if results in (file, target) and target.suffix == ".md":
                assert anchor in jupyter_anchors(target.read_text("utf-8")), (file.name, anchor)


def test_a_new_measurement_changes_its_row_and_the_figure_and_keeps_the_rest(monkeypatch, tmp_path):
    before, written, name = overview.read(), {}, overview.key("drift", "SFI", "error")
    (copy := tmp_path / "ratios.json").write_bytes(overview.RATIOS.read_bytes())
    monkeypatch.setattr(overview, "RATIOS", copy)
    monkeypatch.setattr(overview, "PICTURE", tmp_path / "picture.svg")
    monkeypatch.setattr(tables, "fill", written.__setitem__)
    overview.update({name: [2, 8]})
    assert overview.read() == before | {name: [2, 8]}
    assert "| drift | SFI | **4.0× more** |" in written["overview"]
    assert "more error than SFI (drift)" in written["overview, figure"]
    assert overview.OTHER.lower() in overview.PICTURE.read_text("utf-8")


@pytest.mark.parametrize(
    ("ratios", "words"),
    [
        ([0.97], "same"),
        ([0.25, 0.25], "4.0× less"),
        ([0.1, 0.5], "2.0–10× less"),
        ([2, 30], "**2.0–30× more**"),
        ([0.5, 3], "2.0× less to **3.0× more**"),
    ],
)
def test_a_range_of_times_hides_neither_end(ratios, words):
    assert overview.time_in_words(ratios) == words
