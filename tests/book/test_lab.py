"""A chapter in a running JupyterLab."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

CHAPTER = Path(__file__).parents[2] / "book/01_paths.ipynb"
OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--expose-app-in-browser",
    "--ip=127.0.0.1",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


@pytest.fixture
def lab(chromium_found, tmp_path):
    """The address of the chapter in a JupyterLab that has settings of its own."""
    shutil.copy(CHAPTER, tmp_path)
    settings = tmp_path / "config/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    environment = os.environ | {
        "JUPYTER_CONFIG_DIR": str(tmp_path / "config"),
        "JUPYTER_DATA_DIR": str(tmp_path / "data"),
    }
    del environment["SDEFIT_SLIDERS"]
    command = [sys.executable, "-m", "jupyterlab", *OPTIONS]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            lines = (re.search(r"(http://127\S+/lab)(\?token=\w+)", line) for line in server.stderr)
            url = next(filter(None, lines))
            yield f"{url[1]}/tree/{CHAPTER.name}{url[2]}"
        finally:
            server.terminate()
            server.communicate()


def test_the_chapter_reads_well_and_its_sliders_are_live(lab, page):
    page.goto(lab)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0

    prose = "\n".join(page.locator(".jp-MarkdownCell").all_inner_texts())
    assert "Exercise 1.1" in prose
    assert not re.findall(r":::|```|\{[\w:-]+\}`|\*\*\w|\]\(\S+\.(?:md|ipynb)|\$\$", prose)

    demos = page.locator(".widget-vbox")
    expect(demos).to_have_count(CHAPTER.read_text("utf-8").count("Slider over"), timeout=60_000)
    picture, handle = demos.first.locator("img"), demos.first.locator(".noUi-handle").first
    source, before = picture.get_attribute("src"), picture.screenshot()
    handle.press("ArrowRight" if float(handle.get_attribute("aria-valuenow")) == 0 else "ArrowLeft")
    expect(picture).not_to_have_attribute("src", source, timeout=60_000)
    assert picture.screenshot() != before
