"""The flame graphs of `calls` and `diff --follow`: in the page, and in a browser."""

import html
import json
import os
import re
import subprocess
from dataclasses import replace

import pytest

from fixtures.builder.elf import Symbol
from fixtures.cases.flow import IDLE, PROGRAM, loops, traced_app
from harness import TIMEOUT, needs, needs_program, run
from test_views import MARKUP, Elements

pytestmark = needs("zydis")

HOSTILE = f"</pre>{MARKUP}\n<img src=x>"

# Uses the page as a reader would, and leaves what it saw in the title.
READER = """<script>
const boxes = () => Object.fromEntries([...document.querySelectorAll(".stacks div")].map(
    box => [box.textContent, box]));
const look = () => Object.fromEntries(Object.entries(boxes()).map(([name, box]) => [name, {
    width: Math.round(parseFloat(box.style.width)), match: box.classList.contains("match"),
    colour: box.style.background.match(/\\d+/g).map(Number)}]));
const search = document.querySelector("input"), seen = {first: look()};
search.value = "WORK";
search.dispatchEvent(new Event("input"));
seen.searched = look();
seen.matches = document.querySelector(".matches").textContent;
boxes().work.click();
seen.zoomed = look();
dispatchEvent(new KeyboardEvent("keydown", {key: "Escape"}));
seen.reset = look();
document.title = JSON.stringify(seen);
</script>"""


@pytest.fixture
def page(write, tmp_path):
    (tmp_path / "opt").mkdir()
    (tmp_path / "opt/app").write_bytes(bytes(replace(
        PROGRAM, symbols=[*PROGRAM.symbols[:2], Symbol(HOSTILE, 0x1020, 2)])))
    return lambda *command: run(*command, "--sysroot", tmp_path, "--format", "html").stdout


@pytest.fixture
def calls_page(page, write):
    return page("calls", write(traced_app(loops(3, then=IDLE))))


@pytest.fixture
def diff_page(page, write):
    return page("diff", "--follow", write(traced_app(loops(3, then=IDLE)), "a"),
                write(traced_app(loops(5)), "b"))


def frames_of(page):
    """Each frame's name, to its depth, its two weights and its two counts of calls."""
    numbers, names = (re.search(rf'<pre hidden class="{kind}">\n?(.*?)</pre>', page, re.DOTALL)[1]
                      for kind in ("frames", "names"))
    names = html.unescape(names).split("\n")
    return {names[name][:6]: (depth, *counts) for depth, name, _, *counts
            in (map(int, line.split()) for line in numbers.splitlines())}


def in_a_browser(page, folder):
    (folder / "page.html").write_text(page.replace("</body>", READER))
    dom = subprocess.run(
        ["chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={folder / 'profile'}",
         "--dump-dom", (folder / "page.html").as_uri()],
        check=True, capture_output=True, text=True, timeout=TIMEOUT).stdout
    assert "img" not in Elements(dom).tags
    return json.loads(html.unescape(re.search("<title>(.*)</title>", dom)[1]))


def test_the_page_is_offline_and_names_stay_text(calls_page, diff_page):
    for page in calls_page, diff_page:
        assert page.count("<script") == 1 and "default-src 'none'" in page
        assert not Elements(page).tags & {"link", "img", "iframe"}
        assert "<script>alert(1)<" in Elements(page).text


def test_a_diff_has_both_runs_in_one_graph(diff_page):
    assert {name: frame[:3] for name, frame in frames_of(diff_page).items()} == {
        "main": (0, 16, 24), "work": (1, 6, 12), "</pre>": (1, 2, 0)}
    assert frames_of(diff_page)["work"][3:] == (3, 6)
    assert diff_page.index('class="flame"') < diff_page.index("about as often")


@needs_program("chromium")
def test_zoom_and_search(calls_page, tmp_path):
    seen = in_a_browser(calls_page, tmp_path)
    assert {name[:6]: box["width"] for name, box in seen["first"].items()} == {
        "all": 100, "main": 100, "work": 38, "</pre>": 13}
    assert [name for name, box in seen["searched"].items() if box["match"]] == ["work"]
    assert seen["matches"] == "Found in 1 stack, with 37.5% of the instructions."
    assert {name: box["width"] for name, box in seen["zoomed"].items()} == {
        "all": 100, "main": 100, "work": 100}
    assert seen["reset"] == seen["searched"]


@needs_program("chromium")
def test_more_is_red_and_less_is_blue(diff_page, tmp_path):
    colours = {name[:6]: box["colour"]
               for name, box in in_a_browser(diff_page, tmp_path)["first"].items()}
    assert colours["work"][0] > colours["work"][2] and colours["</pre>"][0] < colours["</pre>"][2]
