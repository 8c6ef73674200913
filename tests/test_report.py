import re
import shlex
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import coversets
from coversets.audio.synthesis import RATE, Arrangement, compose, render, write_audio
from coversets.inputs.results import read_result
from coversets.report import content
from tests.conftest import planted, record, run_cli

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
TRAP = "</script><img src=x onerror=alert(1)> <!-- {{ 1 }}"


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("the report's browser tests need Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking", "--disable-quic"]
        )


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialog, or a request for anything but a local file."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url)
    )
    yield page
    page.close()
    assert faults == []


def playing(page):
    """Which player sounds, and where it is."""
    find = """[...document.querySelectorAll("audio")]
        .map((audio, index) => [index, audio.currentTime, !audio.paused && audio.readyState > 2])
        .filter((player) => player[2])"""
    for _ in range(100):
        if len(found := page.evaluate(find)) == 1:
            return found[0][:2]
        page.wait_for_timeout(50)
    raise AssertionError(found)


def test_search_play_switch_and_a_moved_file(page, tmp_path):
    folder = tmp_path / "100% #music?"
    record(folder / "other 1.wav", 5, 1)
    record(folder / "other 2.wav", 5, 2)
    write_audio(
        folder / "a #1 %20.flac",
        render(compose(1), Arrangement(form="ABC")),
        {"title": TRAP, "artist": "Beyoncé", "date": "1970"},
    )
    faster = render(compose(1), Arrangement(2, 140, "ABC", 3))
    write_audio(folder / "b <i>.mp3", np.r_[np.zeros(20 * RATE), faster], {"date": "1999"})
    coversets.find(folder, output=tmp_path / "out")
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator("#set-list details")).to_have_count(2)
    page.get_by_role("searchbox").fill("beyonce")
    expect(page.locator("#set-list summary .name b")).to_have_text([TRAP])
    page.locator("#set-list summary").press("Enter")
    expect(page.locator(".badge")).to_have_text(
        ["likely original: it has the earliest date", "2 semitones up", re.compile(r"tempo .1\.2[3-7]")]
    )

    page.get_by_role("button", name="Play from").nth(1).click()
    assert playing(page) == [1, pytest.approx(21, abs=2.5)]
    page.evaluate("document.querySelectorAll('audio')[1].currentTime = 44")
    page.keyboard.press("x")
    page.wait_for_function("() => document.querySelectorAll('audio')[1].paused")
    assert playing(page) == [0, pytest.approx(24 * 1.25, abs=2)]

    (folder / "other 1.wav").unlink()
    page.get_by_role("searchbox").fill("other")
    page.locator("#set-list summary").click()
    expect(page.locator(".problem")).to_contain_text("has moved")


def test_review_download_and_a_rerun_that_obeys(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    distances, works = planted(40, None, 60, 0.3)
    np.save("my scores.npy", distances)
    (tmp_path / "ids.txt").write_text("".join(f'={row}, "é" <script>\n' for row in range(len(works))), encoding="utf-8")
    run_cli("find", "my scores.npy", "--ids", "ids.txt", "-o", "out")
    page.goto((tmp_path / "out/report.html").as_uri() + "#review")
    pairs = [
        page.locator("#pair-list summary")
        .nth(index)
        .locator(".name b")
        .evaluate_all("nodes => nodes.map(node => node.textContent)")
        for index in (0, 1)
    ]
    page.keyboard.press("s")
    page.keyboard.press("d")
    page.reload()
    expect(page.locator("#decided")).to_have_text("2 decisions")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download decisions").click()
    download.value.save_as(download.value.suggested_filename)
    assert run_cli(*shlex.split(page.locator("#command").text_content())[1:]).status == 0
    saved = read_result(tmp_path / "out")
    labels = dict(zip(saved.songs["id"], saved.labels, strict=True))
    assert [labels[a] == labels[b] for a, b in pairs] == [True, False] and len(pairs[0]) == 2


def test_evaluate_adds_scores_and_many_sets_are_cut_short(page, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "MOST_SETS", 100)
    distances, works = planted(150, None, 50, 0.28)
    coversets.find(distances, output=tmp_path, method="upgma")
    measures = coversets.evaluate(tmp_path, works, report=True)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#set-note")).to_contain_text("the largest and the most doubtful 100 of")
    page.get_by_label("Sort the sets").select_option("smallest")
    expect(page.locator("#set-list .measure b").first).to_have_text("2 versions")
    page.locator("#set-list details").last.scroll_into_view_if_needed()
    expect(page.locator("#set-list details")).to_have_count(100)
    page.get_by_role("link", name="Scores").click()
    expect(page.locator("#scores")).to_contain_text(f"{measures['f']:.3f}")
    expect(page.locator("#scores td").first).to_contain_text("mixes")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_compare_writes_the_same_view(page, tmp_path):
    run_cli(
        "compare",
        record(tmp_path / "a.wav", 1, 1),
        record(tmp_path / "b/c.wav", 1, 2),
        "--report",
        tmp_path / "pair.html",
    )
    page.goto((tmp_path / "pair.html").as_uri())
    expect(page.locator("h1")).to_have_text("One song")
    page.get_by_role("button", name="Play from").first.click()
    assert playing(page)[0] == 0 and page.locator(".alignment polyline").count()


def test_a_notebook_shows_names_as_text():
    shown = coversets.find(planted()[0], ids=[f"<b>{row}" for row in range(90)])._repr_html_()
    assert "<table>" in shown and "&lt;b&gt;" in shown and "<b>" not in shown


def test_no_report_leaves_no_stale_one(tmp_path):
    result = coversets.find(planted()[0], output=tmp_path)
    result.save(tmp_path, report=False)
    assert not (tmp_path / "report.html").exists()
