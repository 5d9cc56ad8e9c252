"""What a published site adds: the student notebooks as a zip, and Binder and Colab buttons.

The buttons need a repository on GitHub, which GITHUB_REPOSITORY names as owner/name. Colab opens
notebooks from GitHub alone, and has no sdefit. So the downloads gain a first cell that installs
it, and the publishing workflow pushes them to the branch that the Colab button opens.
"""

import os
import re
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
from sphinx.application import Sphinx
from sphinx.errors import ConfigError

ZIP = "student-notebooks.zip"
COLAB_BRANCH = "colab-notebooks"
INSTALL = """\
# Installs sdefit and the book's data sets where they are missing, as in Colab.
from importlib.util import find_spec

if not find_spec("sdefit"):
    %pip install --quiet "git+https://github.com/{repository}@{ref}" arch tqdm"""


def repository() -> str:
    name = os.environ.get("GITHUB_REPOSITORY", "")
    if name and not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise ConfigError(f"GITHUB_REPOSITORY is {name!r}; write it as owner/name, or unset it")
    return name


def ref() -> str:
    return quote(os.environ.get("GITHUB_SHA", "HEAD"), safe="")


def student_folder(app: Sphinx) -> Path:
    return Path(app.outdir).parent / "classroom/student"


def link(text: str, icon: str, url: str) -> dict[str, str]:
    return {"type": "link", "text": text, "tooltip": text, "icon": icon, "url": url}


def add_buttons(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    buttons = context["header_buttons"]
    if student_folder(app).is_dir():
        url = context["pathto"](ZIP, 1)
        context["theme_extra_footer"] = f'<a href="{url}">Student notebooks (.zip)</a>'
        for group in buttons:
            if group.get("label") == "download-buttons":
                group["buttons"].append(link("Student notebooks", "fas fa-file-zipper", url))
    if (name := repository()) and context.get("page_source_suffix") == ".ipynb":
        binder = f"https://mybinder.org/v2/gh/{name}/{ref()}?urlpath=lab/tree/{page}.ipynb"
        colab = f"https://colab.research.google.com/github/{name}/blob/{COLAB_BRANCH}/{page}.ipynb"
        launchers = [
            link("Binder", "_static/images/logo_binder.svg", binder),
            link("Colab", "_static/images/logo_colab.png", colab),
        ]
        group = {"type": "group", "tooltip": "Run this page", "icon": "fas fa-rocket"}
        buttons.insert(0, group | {"label": "launch-buttons", "buttons": launchers})


def write_downloads(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    if student_folder(app).is_dir():
        shutil.make_archive(str(Path(app.outdir, ZIP).with_suffix("")), "zip", student_folder(app))
    for page in app.env.found_docs:
        if (source := Path(app.env.doc2path(page))).suffix == ".ipynb":
            notebook = nbformat.read(source, 4)
            for cell in notebook.cells:
                if cell.cell_type == "code":  # the stored outputs are for tests, and lack figures
                    cell.outputs, cell.execution_count = [], None
            if name := repository():
                install = INSTALL.format(repository=name, ref=ref())
                notebook.cells.insert(0, nbformat.v4.new_code_cell(install, id="install"))
            nbformat.write(notebook, Path(app.outdir, "_sources", f"{page}.ipynb"))


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", add_buttons, priority=900)
    app.connect("build-finished", write_downloads)
