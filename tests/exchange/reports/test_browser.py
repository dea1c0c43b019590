"""The report in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import polars as pl
import pytest

import kbshell
from kbshell.progress import Monitor
from tests.exchange.reports.pages import HOSTILE_ROWS, YES, hostile
from tests.scoring.test_monitoring import clients, profiled

pytestmark = pytest.mark.engines

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--virtual-time-budget=5000"),
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
# A frame can be narrower than the narrowest window.
HOST = """<!doctype html><meta charset="utf-8"><script>
async function probe(view) {
  const page = view.document, all = (selector) => [...page.querySelectorAll(selector)];
  const shown = () => all("#rules .rules tbody tr")
    .filter((row) => row.checkVisibility())
    .map((row) => +row.cells[0].textContent);
  const search = (words) => {
    const input = page.querySelector("#rules input");
    input.value = words;
    input.dispatchEvent(new view.Event("input"));
    return shown();
  };
  const sort = (title) => {
    all("#rules th button").find((each) => each.textContent === title).click();
    return shown();
  };
  const unfold = () => all("details").forEach((each) => (each.open = true));
  const print = () => {
    view.dispatchEvent(new view.Event("beforeprint"));
    for (const { media } of page.styleSheets[0].cssRules)
      if (media)
        media.mediaText = { print: "all", screen: "not all" }[media.mediaText] ?? media.mediaText;
  };
  const restyle = (query) => {
    for (const { media } of page.styleSheets[0].cssRules)
      if (media?.mediaText === query) media.mediaText = "screen";
  };
  const box = (selector) => page.querySelector(selector).getBoundingClientRect();
  const within = (part, frame) =>
    part.left >= frame.left - 1 && part.right <= frame.right + 1 &&
    part.top >= frame.top && part.bottom <= frame.bottom;
  document.querySelector("output").textContent = JSON.stringify(%s);
}
</script><output></output>
<iframe height="800" width="%d" onload="probe(this.contentWindow)" srcdoc="%s"></iframe>"""

RULES = """
if město = 'Plzeň' then risk (0.6).
if debt > 5 then risk (0.95).
if debt > 99 and owner then risk (0.8).
if owner then risk (0.1).
"""
ROWS = pl.DataFrame(
    {
        "město": ["Plzeň"] * 2 + ["Brno"] * 10,
        "debt": [9] * 10 + [1] * 2,
        "owner": [False] * 9 + [True] * 3,
        "risk": [True] * 8 + [False] * 4,
    }
)


@pytest.fixture
def browse(tmp_path):
    """Opens a page at some width, and returns the value of an expression."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    assert browser, "Install Chromium."

    def run(page, expression, width=1200):
        host = tmp_path / "host.html"
        host.write_text(HOST % (expression, width, html.escape(page)), "utf-8")
        command = [browser, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", host.as_uri()]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
        return json.loads(html.unescape(re.search("<output>(.*?)</output>", dom)[1]))

    return run


def test_rules_can_be_searched_and_sorted(browse):
    steps = {
        "search('OWNER')": [3, 4],
        "search('owner debt')": [3],
        "search('plzen')": [1],
        "search('\"less likely\"')": [4],
        "search('\u201cless likely\u201d')": [4],
        "search('nothing')": [],
        "search('')": [1, 2, 3, 4],
        "sort('Effect')": [2, 4, 3, 1],
        "sort('Effect') ": [1, 3, 4, 2],
        "sort('Support')": [2, 4, 1, 3],
        "sort('Borne out')": [1, 4, 2, 3],
        "sort('Borne out') ": [2, 1, 4, 3],
        "sort('Rule')": [2, 3, 1, 4],
        "search('debt')": [2, 3],
    }
    found = browse(kbshell.report(kbshell.parse(RULES), ROWS), f"[{', '.join(steps)}]")
    assert dict(zip(steps, found)) == steps


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_validation_pack_fits_a_phone_and_a_hard_rule_does_not_flatten_its_bars(browse):
    base = kbshell.parse(f"{profiled(clients(0))}if bankrupt then loan = bad.")
    rows = clients(1, 300).assign(bankrupt=[True, *[False] * 9] * 30)
    bars = """all('.effects figure').map((each) => [each.firstElementChild.textContent,
        Math.max(...[...each.querySelectorAll('.axis span')].map((bar) => bar.offsetWidth))])"""
    page = kbshell.report(base, rows, by="job")
    width, longest = browse(page, f"[page.documentElement.scrollWidth, {bars}]", 390)
    assert width <= 390
    assert {name for name, pixels in longest if pixels > 10} == {"rate", "job", "owner"}


def test_many_groups_keep_their_row_names_on_a_phone_and_the_pack_fits_on_paper(browse):
    base = kbshell.parse(
        f"{profiled(clients(0))}" + "".join(f"if p{at} then loan = bad (0.6). " for at in range(40))
    )
    rows = clients(1, 300).assign(branch=[f"branch number {at % 10}" for at in range(300)], rate=0.29)
    page = kbshell.report(base, rows.assign(**{f"p{at}": False for at in range(40)}), by="branch")
    probe = """{
        names: (page.querySelector(".groups").parentNode.scrollLeft = 999,
            within(box(".groups td"), box(".scroll:has(.groups)"))),
        alert: page.querySelector(".alert").textContent.split(":")[0],
        dark: (restyle("screen and (prefers-color-scheme: dark)"),
            [".groups td", ".card"].map((each) => view.getComputedStyle(all(each)[0]).backgroundColor)),
        cut: (view.frameElement.width = 720, print(),
            all("#validation table").filter((each) => each.getBoundingClientRect().right > 720).length),
        picture: box(".network svg").height < 800,
    }"""
    dark = ["rgb(27, 33, 43)"] * 2
    expected = {"names": True, "alert": "rate has shifted", "dark": dark, "cut": 0, "picture": True}
    assert browse(page, probe, 390) == expected


@pytest.mark.parametrize("width", [340, 1200])
def test_hostile_text_is_shown_and_fits_the_window(browse, width):
    page = kbshell.report(hostile(), HOSTILE_ROWS, since=hostile(0.2), title=YES, cases=8, monitor=Monitor())
    probe = """{
        title: unfold() ?? page.querySelector("h1").textContent,
        active: all("script, img").length,
        requests: view.performance.getEntriesByType("resource").length,
        overflow: page.body.scrollWidth - page.body.clientWidth,
    }"""
    assert browse(page, probe, width) == {"title": YES, "active": 1, "requests": 0, "overflow": 0}


def test_labels_fit_their_boxes(browse):
    probe = "all('.network g').map((box) => box.getBBox().width - box.querySelector('rect').getBBox().width)"
    assert max(browse(kbshell.report(kbshell.load("bursary")), probe)) < 1


def test_a_search_skips_file_names_and_hides_nothing_from_a_link_or_from_paper(browse, tmp_path):
    (tmp_path / "debt.kb").write_text(RULES)
    page = kbshell.report(kbshell.load(tmp_path / "debt.kb"), ROWS, cases=8)
    # In a frame with no address of its own, following the link would load the host.
    link = """(view.addEventListener("click", (event) => event.preventDefault()), search("plzen"),
        page.querySelector("a[href='#rule-2']").click(), shown())"""
    paper = """(search("plzen"), print(), [shown(), all("details:not([open])").length])"""
    every = [1, 2, 3, 4]
    assert browse(page, f"[search('debt'), {link}, {link}, {paper}]") == [[2, 3], every, every, [every, 0]]


@pytest.mark.parametrize("width", [390, 1900])
def test_a_large_page_is_legible_at_any_width(browse, width):
    rules = [
        f"if p{at} then m{at % 9} (0.6). if m{at % 9} then y = outcome_{at % 12} (0.7)." for at in range(60)
    ]
    rows = pl.DataFrame({**{f"p{at}": [True] for at in range(60)}, "y": ["outcome_1"]})
    probe = """{
        smallest: Math.min(...all(".network text").map((each) => each.getBoundingClientRect().height)) >= 9,
        goal: [0, 1].map(() => {
            page.querySelector(".zoom input").click();
            return within(box(".network rect[fill='#3d4db7']"), box(".network"));
        }),
        names: (page.querySelector(".matrix").parentNode.scrollLeft = 999,
            within(box(".matrix th[scope=row]"), box(".scroll:has(.matrix)"))),
        subtitle: box("header p").left - box("h1").left,
    }"""
    found = browse(kbshell.report(kbshell.parse(" ".join(rules)), rows), probe, width)
    assert found == {"smallest": True, "goal": [True, True], "names": True, "subtitle": 0}
