"""The flame graph's page, operated in a real browser."""

import html
import json
import re

import pytest

from command import HOSTILE_SHOWN, Handmade, hostile_profile, perfect
from harness import IS_ROOT

BROWSER_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--window-size=1000,600"]
# Acts through the page's own events, and sees what is drawn.
DRIVER = """<script>
const cell = name => state.rows.flat().find(({ box }) => box.frame.name === name);
const row = depth => state.rows[depth].map(({ box, width }) =>
  [box.frame.name, Math.round(100 * width / ui.extent.clientWidth)]);
function point(type, name) {
  const { box, x, width } = cell(name), bounds = ui.graph.getBoundingClientRect();
  ui.graph.dispatchEvent(new MouseEvent(type,
    { clientX: bounds.left + x + width / 2, clientY: bounds.top + topOf(box.depth) + 9 }));
  return [...ui.tooltip.children].map(line => line.textContent);
}
function pixels(name) {
  const { box, x, width } = cell(name);
  const strip = ui.graph.getContext("2d").getImageData(x + width - 12, topOf(box.depth) + 2, 8, 1).data;
  return [...Array(8).keys()].map(i => [...strip.slice(4 * i, 4 * i + 3)]);
}
function enter(control, value) {
  control.value = value;
  control.dispatchEvent(new Event(control === ui.search ? "input" : "change"));
  return ui.matched.value;
}
const choose = label => enter(ui.threads, [...ui.threads.options].find(each => each.text.startsWith(label)).value);
const key = key => document.dispatchEvent(new KeyboardEvent("keydown", { key }));
let seen = {};
try { %s } catch (error) { seen = { error: error.stack }; }
document.body.append(Object.assign(document.createElement("pre"), { id: "seen", textContent: JSON.stringify(seen) }));
</script>"""


@pytest.fixture
def operate(ws, need):
    browser = need("chromium")

    def run(steps):
        page = ws.path / "driven.html"
        page.write_text((ws.path / "flamegraph.html").read_text() + DRIVER % steps)
        flags = [*BROWSER_FLAGS, f"--user-data-dir={ws.path}/browser", *["--no-sandbox"] * IS_ROOT]
        dom = ws.check([browser, *flags, "--dump-dom", page.as_uri()], preload=False, as_root=True, timeout=120).stdout
        seen = json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', dom)[1]))
        assert "error" not in seen, seen
        return seen

    return run


def two_threads(ws, name="perf.data", parsing=50):
    profile = Handmade(ws, name)
    profile.thread(10, 10, b"app")
    profile.thread(10, 11, b"helper")
    profile.sample(10, 10, [b"main", b"parse", b"parse", b"copy"], parsing)
    profile.sample(10, 10, [b"main", b"write"], 20)
    profile.sample(10, 11, [b"run", b"copy"], 30)


def test_zoom_search_invert_filter_and_theme(ws, operate):
    two_threads(ws)
    perfect(ws, "flamegraph", "--symfs=root")
    assert not re.search(r"https?:|\b(src|href)=|url\(", (ws.path / "flamegraph.html").read_text())
    seen = operate("""
        seen.start = row(1); seen.tooltip = point("mousemove", "write"); seen.plain = pixels("parse")[0];
        seen.search = [enter(ui.search, "PARSE"), enter(ui.search, "/^(run|copy)$/"), enter(ui.search, "/(/")];
        enter(ui.search, "parse"); seen.found = pixels("parse")[0]; enter(ui.search, "");
        point("click", "main"); seen.zoomed = row(2);
        key("ArrowUp"); seen.stepped = ui.status.textContent;
        key("Escape"); seen.reset = row(1);
        ui.invert.click(); seen.inverted = [row(1), row(2)]; ui.invert.click();
        choose("helper"); seen.filtered = row(1);
        const look = () => [getComputedStyle(document.body).backgroundColor, pixels("run")[0]];
        seen.themes = [look()]; ui.theme.click(); seen.themes.push(look());""")
    assert seen["start"] == seen["reset"] == [["main", 70], ["run", 30]]
    assert seen["tooltip"] == ["write", "[jit]", "Total 20.0 ms, 20.00%", "Self 20.0 ms, 20.00%"]
    assert seen["search"] == ["50.00% matched, 50.0 ms", "80.00% matched, 80.0 ms", "Not a valid regular expression"]
    assert seen["found"] != seen["plain"]
    assert seen["zoomed"] == [["parse", 71], ["write", 29]] and seen["stepped"] == "parse: 50.0 ms, 50.00%"
    assert seen["inverted"] == [[["copy", 80], ["write", 20]], [["parse", 50], ["run", 30], ["main", 20]]]
    assert seen["filtered"] == [["run", 100]]
    assert all(one != other for one, other in zip(*seen["themes"]))


def test_a_diff_is_red_for_more_and_blue_for_less(ws, operate):
    two_threads(ws, "old", parsing=10)
    two_threads(ws)
    perfect(ws, "flamegraph", "--symfs=root", "--diff=old")
    seen = operate("""
        seen.colours = [pixels("parse")[0], pixels("run")[0]];
        enter(ui.measure, "amount"); seen.colours.push(pixels("run")[0]);
        seen.tooltip = point("mousemove", "parse");""")
    more, less, same = (red - blue for red, _, blue in seen["colours"])
    assert more > 0 > less and same == 0
    assert seen["tooltip"][-1] == "Before 10.0 ms, 16.67%"


def test_names_stay_text(ws, operate):
    hostile_profile(ws)
    perfect(ws, "flamegraph", "--symfs=root", "--title", "</title><i>@SCRIPT@")
    seen = operate("""
        seen.names = row(1).map(([name]) => point("mousemove", name)[0]); seen.title = document.title;
        seen.thread = ui.threads.options[1].text; seen.elements = document.querySelectorAll("b, i, img").length;""")
    assert seen == {"names": sorted(HOSTILE_SHOWN), "title": "</title><i>@SCRIPT@", "elements": 0,
                    "thread": "<b>\\x0a;\\xfe · 83.33%"}


def test_an_abridged_graph_keeps_self_times_and_hatches_its_markers(ws, operate):
    two_threads(ws)
    perfect(ws, "flamegraph", "--symfs=root", "--max-nodes=2")
    seen = operate("""
        seen.rows = [row(1), row(2)]; seen.marker = pixels("[rare]"); seen.code = pixels("main");
        ui.invert.click(); seen.inverted = row(1);""")
    assert seen["rows"] == [[["[rare]", 30], ["main", 70]], [["copy", 30], ["[rare]", 50], ["write", 20]]]
    assert seen["inverted"] == [["copy", 80], ["write", 20]]
    assert len(set(map(tuple, seen["marker"]))) > 1 == len(set(map(tuple, seen["code"])))
