"""The marks and the feedback of a class that does all that classes do."""

import re
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path
from urllib.parse import unquote
from zipfile import ZipFile

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import marks
from classroom import WRITE_HERE
from marking import run
from marking.exercises import read_book

BOOK = Path(__file__).parents[2] / "book"
DOUBLE, SQUARE, BLANK = "return x + x", "return x * x", "raise NotImplementedError()"
FIRST, SECOND = 'check("99.1", double)', 'check("99.2", square)'
DEAF = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); sum(iter(int, 1))"
MARKUP = "<script>alert(1)</script><b id=theirs>{{ 7 * 7 }}"
ODD_NAME = "Zoë O'Neil, & Z [2]"
# student: the two scores, and words of the notes
CLASS = {
    ODD_NAME: ("1", "3", ""),
    "'=1+1": ("0", "3", "99.1: blank."),
    "wrong": ("0", "0", "99.1: Twice! 99.2: Your function raised an error (ValueError: <script>"),
    "syntax": ("0", "3", "Code cell 3, which starts “def double(x):”, is not valid Python"),
    "package": ("1", "3", "needs a package that the marking computer lacks"),
    "hangs": ("0", "3", "99.1: Your function was stopped after"),
    "deaf": ("1", "0", "could not be interrupted"),
    "crashes": ("1", "0", "made Python crash"),
    "edits": ("0", "3", "99.1: Twice!"),
    "comments": ("1", "3", ""),
    "below": ("1", "3", "99.1 was marked, but its code belongs above its check. 99.2 was marked"),
    "copies": ("1", "3", "99_small.ipynb is a blank copy; 99_small (1).ipynb counts"),
    "both": ("1", "3", ""),
    "fresh": ("0", "3", "99.1: No function named double"),
    "corrupt": ("0", "0", "corrupt/99_small (1).ipynb is not a readable notebook"),
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def followed_by(notebook, *cells):
    notebook.cells += [new_code_cell(c) if isinstance(c, str) else c for c in cells]
    return notebook


def page(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def text(element):
    return " ".join(element.get_text(" ").split())


@pytest.fixture(scope="module")
def report(small, answered, hand_in):
    setup, missing = "from sdefit.teaching import check", "import no_such_package as nsp"
    wrong = answered("return x", f"raise ValueError({MARKUP!r})", edits={WRITE_HERE: MARKUP})
    picture = {"a.png": {"image/png": 'AAAA" onerror="alert(1)'}}
    wrong.cells.insert(-1, new_markdown_cell("A second cell", attachments=picture))
    edits = answered("return x", SQUARE, edits={FIRST: "print('Exercise 99.1: right.')"})
    edits.cells = [cell for cell in edits.cells if cell.source != SECOND]
    comments = {FIRST: f"# at last\n{FIRST}  # right", SECOND: f"{SECOND}\nsquare = square(2)"}
    other = answered("return -x", chapter="98_other").cells[1:]
    work = {
        ODD_NAME: followed_by(answered(DOUBLE, SQUARE), "open('99_small.ipynb', 'w').close()"),
        "=1+1": answered(BLANK, "import sys; print(x, file=sys.stderr); " + SQUARE),
        "wrong": wrong,
        "syntax": answered("return (", SQUARE),
        "package": followed_by(answered(DOUBLE, SQUARE, edits={setup: missing}), "nsp", "nsp.a"),
        "hangs": answered("while True: print(x)", SQUARE),
        "deaf": answered(DOUBLE, DEAF),
        "crashes": answered(DOUBLE, "import os; os._exit(1)"),
        "edits": followed_by(edits, "check = print\nsquare = 4"),
        "comments": followed_by(answered(DOUBLE, SQUARE, edits=comments), "double = 2"),
        "below": followed_by(answered("return two * x"), "two = 2", f"def square(x): {SQUARE}"),
        "copies": answered(),
        "both": followed_by(answered(DOUBLE, SQUARE), *other),
    }
    files = {f"{student}/99_small.ipynb": notebook for student, notebook in work.items()} | {
        "copies/99_small (1).ipynb": answered(DOUBLE, SQUARE),
        "corrupt/99_small (1).ipynb": b'{"cells": [\xff',
        "fresh/Untitled.ipynb": followed_by(new_notebook(), f"def square(x): {SQUARE}"),
        "unreadable.ipynb": b"{",
        "other.ipynb": new_notebook(cells=[new_code_cell("1")]),
        "desktop.ini": b"",
    }
    folder = hand_in(small / "handed in", files)
    (folder / "absent").mkdir()
    before = contents(folder)
    # Only the checks, where these answers hang, get a short timeout: imports may be slow.
    hasty = partial(run.QuietExecute, timeout_func=lambda c: 3 if ".check('" in c.source else 60)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "QuietExecute", hasty)
        assert marks.mark(folder, small / "book", small / "marks.csv", 60, [])
    assert contents(folder) == before
    return small / "marks-report"


@pytest.mark.parametrize("student", CLASS)
def test_each_student_gets_the_marks_earned(report, rows, student):
    first, second, note = CLASS[student]
    table = rows(report.parent / "marks.csv")
    (row,) = (row for row in table if (row["student"], row["chapter"]) == (student, "99_small"))
    assert (row["exercise 99.1"], row["exercise 99.2"]) == (first, second)
    assert (int(row["score"]), row["out of"]) == (int(first) + int(second), "4")
    assert note in row["notes"] if note else not row["notes"]


def test_the_gradebook_has_one_row_a_student(report, rows):
    table = rows(report / "gradebook.csv")
    assert sorted(row["student"] for row in table) == sorted(
        [*CLASS, "absent", "other", "unreadable"]
    )
    book = {row["student"]: row for row in table}
    assert [book["both"][key] for key in ("98_other", "99_small", "score")] == ["2", "4", "6"]
    assert {row["out of"] for row in table} == {"6"}
    assert (book["wrong"]["pencil answers"], book["both"]["pencil answers"]) == ("1", "0")
    assert "no notebook" in book["absent"]["notes"] and "no exercise" in book["other"]["notes"]


def test_a_student_reads_each_verdict_and_hint_and_the_first_error(report):
    words = text(page(report / "feedback/wrong-feedback.html"))
    assert "0 of 6 points" in words and "99.1 Double: 0 of 1 Not yet. Twice!" in words
    assert "99.3 Why? (pencil) Received" in words and "secret" not in words
    first, later = map(text, page(report / "feedback/package-feedback.html").select(".note"))
    assert "No module named 'no_such_package'" in first and later.endswith("as a result: 2.")


def test_the_teacher_reads_the_commonest_hints_and_the_pencil_answers(report):
    summary = page(report / "index.html")
    assert "Students Exercise Hint 2 99.1 Twice!" in text(summary)
    assert "desktop.ini" in text(summary.ul)
    assert all((report / unquote(link["href"])).exists() for link in summary.select("a"))
    pencil = page(report / "pencil.html")
    assert [text(name) for name in pencil.select("h3")] == ["wrong"]
    assert [text(cell) for cell in pencil.select("h3 ~ .text")] == [MARKUP, "A second cell"]


def test_what_students_write_stays_text(report):
    pages = [page(path) for path in report.rglob("*.html")]
    assert sum(MARKUP in text(one) for one in pages) == 3
    assert not any(one.select("script:not([src^=mathjax]), #theirs, [onerror]") for one in pages)


def test_work_that_cannot_be_read_is_asked_for_again(report, rows):
    for student in ("corrupt", "unreadable", "absent", "wrong"):
        words = text(page(report / f"feedback/{student}-feedback.html"))
        assert ("Please hand your work in again" in words) == (student != "wrong")
        assert "Not reached" not in words
    table = {row["student"]: row for row in rows(report.parent / "marks.csv")}
    assert (table["unreadable"]["score"], table["unreadable"]["out of"]) == ("0", "6")


def test_no_mark_is_out_of_zero(small, hand_in, rows, tmp_path):
    folder = hand_in(tmp_path / "in", {"first.ipynb": b"{"})
    marks.mark(folder, small / "book", tmp_path / "a.csv", 60, [])
    (row,), (total,) = rows(tmp_path / "a.csv"), rows(tmp_path / "a-report/gradebook.csv")
    assert row["score"] == row["out of"] == total["score"] == total["out of"] == ""
    assert "0 of 0" not in text(page(tmp_path / "a-report/feedback/first-feedback.html"))


def test_feedback_is_named_for_moodle_and_keeps_combining_marks(
    small, answered, hand_in, rows, tmp_path
):
    names = ["Zoë van_Dam_1204551_assignsubmission_file/a.ipynb", "प्रिया/a.ipynb"]
    folder = hand_in(tmp_path / "in", dict.fromkeys(names, answered()))
    marks.mark(folder, small / "book", tmp_path / "a.csv", 60, [])
    assert {path.name for path in (tmp_path / "a-report/feedback").iterdir()} == {
        "Zoë-van-Dam_1204551_assignsubmission_file_feedback.html",
        "प्रिया-feedback.html",
    }
    assert [row["id"] for row in rows(tmp_path / "a-report/gradebook.csv")] == ["1204551", ""]


def test_untouched_chapters_are_not_run_and_do_not_count(small, answered, hand_in, rows, tmp_path):
    work = {
        "first/98_other.ipynb": answered(chapter="98_other"),
        "first/99_small.ipynb": answered(edits={WRITE_HERE: "Because."}),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(marks, "run")
        marks.mark(hand_in(tmp_path / "in", work), small / "book", tmp_path / "a.csv", 60, [])
    assert [(row["chapter"], row["score"]) for row in rows(tmp_path / "a.csv")] == [
        ("99_small", "0")
    ]


def test_no_pencil_answer_is_lost(small, answered, hand_in, tmp_path, capsys):
    pasted = "data:image/png;base64,AA+/A="
    quoted = "**Exercise 99.3 (pencil, ★★)** is easy."
    work = {
        "first/a.ipynb": answered(edits={"Say why.": "Say why.\nIn the question's cell."}),
        "first/b.ipynb": answered(edits={WRITE_HERE: quoted}),
        "first/c.ipynb": answered(edits={WRITE_HERE: f"![a]({pasted})"}),
        "second/a.ipynb": answered(),
    }
    marks.mark(hand_in(tmp_path / "in", work), small / "book", tmp_path / "a.csv", 60, [])
    pencil = page(tmp_path / "a-report/pencil.html")
    answers = {text(cell) for cell in pencil.select("h3 ~ .text")}
    assert answers == {"In the question's cell.", quoted, "![a](picture)"}
    assert pencil.img["src"] == pasted
    assert "'first' has 3 worked copies" in capsys.readouterr().out


def test_names_that_differ_only_in_what_a_file_cannot_hold_get_a_page_each(small, tmp_path):
    with ZipFile(tmp_path / "in.zip", "w") as archive:
        for name in ["a:b", "A?b", "CON", "<i>"]:
            archive.write(small / "student/99_small.ipynb", f"{name}.ipynb")
    marks.mark(tmp_path / "in.zip", small / "book", tmp_path / "a.csv", 60, [])
    names = [path.name for path in (tmp_path / "a-report/feedback").iterdir()]
    assert len({name.lower() for name in names}) == 4
    assert all(re.fullmatch(r"[\w-]+-feedback\d*\.html", name) for name in names)
    assert not page(tmp_path / "a-report/index.html").select("i")


def test_ctrl_c_and_a_locked_table_lose_nothing(small, answered, hand_in, rows, tmp_path, capsys):
    log, table = tmp_path / "runs", tmp_path / "marks.csv"
    log.touch()
    table.write_text("typed in by the teacher")
    logs = f"with open({str(log)!r}, 'a') as log: log.write('{{}}')\n"
    waits = f"import time\nif open({str(log)!r}).read() == 'ab': time.sleep(50)"
    work = {
        "a.ipynb": followed_by(answered(DOUBLE, SQUARE), logs.format("a")),
        "b.ipynb": followed_by(answered(DOUBLE), logs.format("b") + waits),
    }
    mark = partial(marks.mark, hand_in(tmp_path / "in", work), small / "book", table, 60, [])

    def press_ctrl_c():
        while log.read_text() != "ab":
            time.sleep(0.1)
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Thread(target=press_ctrl_c, daemon=True).start()
    assert not mark()
    assert [(row["score"], row["notes"]) for row in rows(table)] == [
        ("4", ""),
        ("", "Not marked yet."),
    ]
    (earlier,) = (tmp_path / "marks-report/earlier").iterdir()
    assert earlier.read_text() == "typed in by the teacher"

    table.unlink()
    table.mkdir()  # which no system lets a file replace
    assert not mark()
    assert "OUT OF DATE" in capsys.readouterr().out
    assert [row["score"] for row in rows(tmp_path / "marks.new.csv")] == ["4", "1"]

    table.rmdir()
    again = "import marks, sys; marks.mark(*map(marks.Path, sys.argv[1:]), 60, [])"  # a new process
    subprocess.run([sys.executable, "-c", again, *mark.args[:3]], cwd=BOOK / "../tools", check=True)
    assert [row["score"] for row in rows(table)] == ["4", "1"]
    assert log.read_text() == "abb"
    assert not (tmp_path / "marks.new.csv").exists()
    assert not (tmp_path / "marks-report/unfinished").exists()


def test_a_notebook_past_its_time_in_all_is_stopped(small, monkeypatch):
    monkeypatch.setattr(run, "TIMEOUTS_PER_NOTEBOOK", 0)
    result = run.run([], read_book(small / "book", []), 5)
    assert set(result.verdicts.values()) == {"not reached"}
    assert result.notes == ["Marking was stopped after 0 s in all."]


def test_a_notebook_handed_out_from_the_first_release_is_marked(hand_in, rows, tmp_path):
    """The file is the students' chapter 1, as tools/classroom.py of commit 0d0f35b wrote it."""
    work = nbformat.read(Path(__file__).with_name("handed_out_0.1.0.json"), 4)
    solved = [cell.source for cell in nbformat.read(BOOK / "01_paths.ipynb", 4).cells]
    for cell in work.cells:
        if cell.source.startswith("def pairs("):
            cell.source = cell.source.replace(BLANK, "return sf.increments(paths, dt)")
        elif cell.source.startswith("def euler("):
            cell.source = next(source for source in solved if source.startswith("def euler("))
        cell.source = cell.source.replace(WRITE_HERE, "1,280")
    folder = hand_in(tmp_path / "in", {"first.ipynb": work})
    assert marks.mark(folder, BOOK, tmp_path / "a.csv", 300, ["1.1", "1.2", "1.3"])
    (row,) = rows(tmp_path / "a.csv")
    assert (row["score"], row["out of"]) == ("2", "3")
    assert row["notes"] == "1.2: Your function calls sdefit. Write this one without the library."
    assert rows(tmp_path / "a-report/gradebook.csv")[0]["pencil answers"] == "1"


def test_a_notebook_handed_out_from_the_second_release_is_marked(
    second_release, hand_in, rows, tmp_path
):
    work = second_release["01_paths"]
    solved = [cell.source for cell in nbformat.read(BOOK / "01_paths.ipynb", 4).cells]
    for cell in work.cells:
        if BLANK in cell.source:
            signature = cell.source.partition("\n")[0]
            cell.source = next(source for source in solved if source.startswith(signature))
        cell.source = cell.source.replace(WRITE_HERE, "1,280")
    folder = hand_in(tmp_path / "in", {"first.ipynb": work})
    assert marks.mark(folder, BOOK, tmp_path / "a.csv", 300, [f"1.{n}" for n in range(1, 6)])
    (row,) = rows(tmp_path / "a.csv")
    assert (row["score"], row["out of"], row["notes"]) == ("6", "6", "")
    answers = page(tmp_path / "a-report/pencil.html").select("h3 ~ .text")
    assert list(map(text, answers)) == ["1,280", "1,280"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([""], "not a folder"),
        (["missing"], "not a folder"),
        (["empty"], "no .ipynb"),
        ([".", "--timeout", "0"], "1 second or more"),
        ([".", "--output", "a.ipynb"], "ends in .csv"),
        ([".", "--exercises", "99.1, 99.9"], "no exercise or chapter '99.9'"),
    ],
)
def test_bad_arguments_are_explained(small, tmp_path, monkeypatch, capsys, arguments, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.ipynb").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(marks, "ROOT", small)
    monkeypatch.setattr(sys, "argv", ["marks.py", *arguments])
    with pytest.raises(SystemExit):
        marks.main()
    assert message in capsys.readouterr().err
