"""What every notebook must be, read from its file. conftest.py at the root watches over nbval."""

import re
from pathlib import Path

import nbformat
import pytest
import yaml

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("book/*.ipynb"))
TOC = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
CHAPTERS = [c["file"] for part in TOC["parts"] if "numbered" in part for c in part["chapters"]]
TITLED = {"objectives", "theorem", "proof", "try", "note", "exercise", "solution"}
DIRECTIVE = re.compile(r"^\s*(```|:::)+\{|\{[\w:-]+\}`|^\([\w:-]+\)=$", re.MULTILINE)


def cells(path):
    return nbformat.read(path, 4).cells


def stored(cell):
    outputs = cell.get("outputs", [])
    return "".join(o.get("text", "") + o.get("data", {}).get("text/plain", "") for o in outputs)


def sliders(path):
    return sum(stored(cell).count("Slider over") for cell in cells(path))


def test_the_contents_list_every_page_and_every_chapter_is_a_notebook():
    listed = [TOC["root"], *(c["file"] for part in TOC["parts"] for c in part["chapters"])]
    pages = [*NOTEBOOKS, *ROOT.glob("book/*.md"), *ROOT.glob("benchmarks/*.md")]
    assert sorted(listed) == sorted(f"{page.parent.name}/{page.stem}" for page in pages)
    assert [f"book/{path.stem}" for path in NOTEBOOKS if path.name[0].isdigit()] == CHAPTERS


def test_every_chapter_has_a_slider_and_the_book_twenty():
    counts = {chapter: sliders(ROOT / f"{chapter}.ipynb") for chapter in CHAPTERS}
    assert min(counts.values()) >= 1, counts
    assert sum(counts.values()) >= 20, counts


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
class TestNotebook:
    def test_stores_text_alone(self, path):
        for cell in cells(path):
            assert not cell.get("attachments")
            for output in cell.get("outputs", []):
                assert all(kind.startswith("text/") for kind in output.get("data", {}))
                assert "data:image" not in str(output)

    def test_figures_have_alt_text(self, path):
        figures = [c for c in cells(path) if re.search("<Figure size|Slider over", stored(c))]
        assert [cell.source for cell in figures if not cell.metadata.get("alt")] == []

    def test_markdown_is_plain_and_boxes_have_titles(self, path):
        for cell in cells(path):
            tags = set(cell.metadata.get("tags", []))
            if cell.cell_type == "code":
                assert tags <= {"hide-input", "answer", "check"}, cell.source
                continue
            assert tags <= TITLED, cell.source
            assert not DIRECTIVE.search(cell.source), cell.source
            if tags:
                assert re.match(r"\*\*.+\*\*\n\n", cell.source), cell.source
