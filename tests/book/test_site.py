"""The built book, as a reader meets it in a browser."""

import io
import subprocess
import sys
import zipfile
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit
from urllib.request import url2pathname

import nbformat
import pytest
from bs4 import BeautifulSoup

from browser import visit

ROOT = Path(__file__).parents[2]
NOTEBOOKS = [path.stem for path in sorted(ROOT.glob("book/*.ipynb"))]
PAGES = [*NOTEBOOKS, *(path.stem for path in sorted(ROOT.glob("book/*.md")))]


@pytest.fixture(scope="module")
def site(chromium_found):
    """Build as make book does. A notebook that has not changed since is not run again."""
    subprocess.run([sys.executable, "tools/classroom.py"], cwd=ROOT, check=True)
    build = [Path(sys.executable).with_name("jupyter-book"), "build", ".", "--all", "-W"]
    subprocess.run([*build, "--keep-going"], cwd=ROOT, check=True)
    return ROOT / "_build/html"


@pytest.fixture(scope="module")
def served(site):
    """The address of the site under a sub-path of a web server."""
    handler = partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@pytest.fixture(params=["server", "folder"])
def address(request, site, served):
    return served if request.param == "server" else f"{site.as_uri()}/"


@cache
def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def download(page, link):
    with page.expect_download() as started:
        link.click()
    return Path(started.value.path()).read_bytes()


@pytest.mark.parametrize("name", PAGES)
def test_page_is_sound_and_light(page, address, name):
    faults, _ = visit(page, f"{address}book/{name}.html", address)
    assert faults == []


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(site, name):
    source = site / f"book/{name}.html"
    for link in parsed(source).select("a[href]"):
        url = urlsplit(link["href"])
        if not url.scheme:
            target = (source.parent / url2pathname(url.path)).resolve() if url.path else source
            assert target.is_file() and target.is_relative_to(site.resolve()), link
            assert not url.fragment or parsed(target).find(id=url.fragment), link


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_every_step_of_every_slider_changes_its_picture(page, site, name):
    page.goto((site / f"book/{name}.html").as_uri())
    demos = page.locator(".explore").all()
    assert len(demos) == (ROOT / f"book/{name}.ipynb").read_text("utf-8").count("Slider over")
    for demo in demos:
        picture = demo.locator("img:visible")
        for label in demo.locator("label").all():
            slider = label.locator("input")
            slider.press("Home")
            first = picture.screenshot()
            for _ in range(int(slider.get_attribute("max"))):
                file, value = picture.get_attribute("src"), label.locator("output").inner_text()
                slider.press("ArrowRight")
                where = f"{label.inner_text()!r} of {picture.get_attribute('alt')!r}"
                assert picture.get_attribute("src") != file, where  # files are named by content
                assert label.locator("output").inner_text() != value, where
            assert picture.screenshot() != first


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_the_download_has_the_code_that_the_build_ran_in_an_empty_folder(page, served, name):
    page.goto(f"{served}book/{name}.html")
    page.locator(".dropdown-download-buttons > button").click()
    notebook = nbformat.reads(download(page, page.locator(".btn-download-source-button")), 4)
    nbformat.validate(notebook)
    notebook.cells = [cell for cell in notebook.cells if cell.id != "install"]
    assert code(notebook) == code(nbformat.read(ROOT / f"book/{name}.ipynb", 4))


def test_the_student_notebooks_download(page, served):
    page.goto(f"{served}book/index.html")
    link = page.get_by_role("link", name="Student notebooks (.zip)")
    archive = zipfile.ZipFile(io.BytesIO(download(page, link)))
    for name in set(NOTEBOOKS) - {"index"}:
        assert b"BEGIN SOLUTION" not in archive.read(f"{name}.ipynb")


def test_search_from_the_front_page_finds_a_chapter(page, address):
    page.goto(f"{address}index.html")
    page.wait_for_url("**/book/index.html")
    page.locator(".search-button-field:visible").click()
    page.keyboard.type("Chernoff\n")
    page.locator("#search-results a[href*='04_stability']").first.click()
    page.wait_for_url("**/04_stability.html*")
    assert "Chernoff" in page.locator("article").first.text_content()
