import re
import shlex

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import coversets
from coversets.audio.synthesis import RATE, Arrangement, compose, render, write_audio
from coversets.inputs.results import read_result
from coversets.report import content
from tests.browsers import browser_named, playing, watched_page
from tests.conftest import planted, record, run_cli
from tests.made_up_files import encode, tune

TRAP = "</script><img src=x onerror=alert(1)> <!-- {{ 1 }}"


@pytest.fixture(scope="module")
def browser():
    with browser_named("chromium") as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


def rerun(page):
    """Download the decisions, and run the command that the page shows."""
    with page.expect_download() as download:
        page.get_by_role("button", name="Download decisions").click()
    download.value.save_as(download.value.suggested_filename)
    assert run_cli(*shlex.split(page.locator("#command").text_content())[1:]).status == 0


def test_search_play_switch_and_a_moved_file(page, tmp_path):
    folder, first, second = tmp_path / "100% #music?", "a #1 %20.flac", "b <i>.mp3"
    record(folder / "other 1.wav", 5, 1)
    record(folder / "other 2.wav", 5, 2)
    tags = {"title": TRAP, "artist": "Beyoncé", "date": "1970"}
    write_audio(folder / first, render(compose(1), Arrangement(form="ABCAB")), tags)
    write_audio(
        folder / second, np.r_[np.zeros(20 * RATE), render(compose(1), Arrangement(2, 140, "ABC", 3))], {"date": "1999"}
    )
    coversets.find(folder, output=tmp_path / "out")
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator("#set-list details")).to_have_count(2)
    page.get_by_role("searchbox").fill("beyonce")
    expect(page.locator("#set-list summary .name b")).to_have_text([TRAP])
    page.locator("#set-list summary").press("Enter")
    expect(page.locator(".badge")).to_have_text(
        ["likely original (97%): it has the earliest date, 1970", "2 semitones up", re.compile(r"tempo .1\.2[3-7]")]
    )

    page.get_by_role("button", name="Switch").nth(1).click()
    assert playing(page, second) == pytest.approx(21, abs=2.5)
    page.get_by_label("Position").fill("44")
    page.keyboard.press("x")
    assert playing(page, first) == pytest.approx(24 * 1.25, abs=2)
    page.get_by_label("Position").fill("78")  # Past the end of the other.
    page.keyboard.press("x")
    assert playing(page, second) == pytest.approx(54, abs=2.5)
    page.keyboard.press("x")
    assert playing(page, first) == pytest.approx(78, abs=2)

    (folder / "other 1.wav").unlink()
    page.get_by_role("searchbox").fill("other")
    page.locator("#set-list summary").click()
    playing(page, first)
    page.locator(".version").get_by_role("button", name="Play").first.click()
    expect(page.locator(".problem")).to_contain_text("has moved")
    expect(page.locator(".problem")).to_contain_text("coversets serve")


def test_reviewing_in_two_tabs_and_an_old_page_that_undoes_no_correction(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    distances, works = planted(40, None, 60, 0.3)
    np.save("my scores.npy", distances)
    (tmp_path / "ids.txt").write_text("".join(f'={row}, "é" <script>\n' for row in range(len(works))), encoding="utf-8")
    run_cli("find", "my scores.npy", "--ids", "ids.txt", "-o", "out")
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto((tmp_path / "out/report.html").as_uri() + "#review")
        expect(tab.locator("#pair-list details[open]")).to_have_count(1)
    pairs = [page.locator("#pair-list summary").nth(index).locator(".name b").all_text_contents() for index in range(3)]

    def verdicts():
        saved = read_result(tmp_path / "out")
        labels = dict(zip(saved.songs["id"], saved.labels, strict=True))
        return [labels[a] == labels[b] for a, b in pairs]

    for _ in range(7):
        page.keyboard.down("d")
    page.keyboard.up("d")
    expect(other.locator("#decided")).to_have_text("1 decision")
    other.keyboard.press("j")
    other.keyboard.press("s")
    expect(page.locator("#decided")).to_have_text("2 decisions")
    rerun(page)
    assert verdicts()[:2] == [False, True]

    coversets.find("my scores.npy", ids="ids.txt", output="out", known=[(*pairs[0], 1)])
    page.keyboard.press("j")
    page.keyboard.press("d")
    rerun(page)
    assert verdicts() == [True, True, False]
    page.reload()
    expect(page.locator("#decided")).to_have_text("0 decisions")


def test_any_song_of_the_demo_can_be_taken_out_by_the_pages_own_command(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_cli("demo")
    page.goto((tmp_path / "coversets-demo/report.html").as_uri())
    page.get_by_role("searchbox").fill("north road")
    page.locator("#set-list summary").click()
    rows = page.locator(".version")
    expect(rows).to_have_count(3)
    names = [rows.nth(index).get_attribute("data-plays") for index in range(3)]
    rows.first.get_by_role("button", name="Play").click()
    rows.last.get_by_role("button", name="Switch").click()
    playing(page, names[2])
    rows.first.get_by_role("button", name="Not this song").click()
    page.locator("#tabs").get_by_role("link", name="Decisions").click()
    rerun(page)
    assert [each.members for each in coversets.Library("coversets-demo").result().sets if names[1] in each.members] == [
        sorted(names[1:])
    ]


def test_search_ignores_punctuation_and_reaches_every_song(page, tmp_path):
    titles = {"don't want": "Don\u2019t Want It", "maggie's farm": "Maggie_s_Farm", "bjorn": "Bjørn", "rem": "R.E.M."}
    songs = pl.DataFrame({"id": range(2100), "title": ["x"] * 2096 + list(titles.values())})
    coversets.find(np.random.default_rng(0).normal(size=(2100, 64)), ids=songs, output=tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    for query, title in titles.items():
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("#set-note a")).to_have_text([title])


def test_scores_last_and_link_to_sets_on_a_phone(page, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "MOST_SETS", 100)
    distances, works = planted(150, None, 50, 0.28)
    coversets.find(distances, output=tmp_path)
    coversets.evaluate(tmp_path, [f"work {work}" for work in works], report=True)
    measures = coversets.evaluate(coversets.find(distances, output=tmp_path, method="upgma"), works)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#set-note")).to_contain_text("the largest and the most doubtful 100 of")
    page.get_by_label("Sort the sets").select_option("smallest")
    expect(page.locator("#set-list .measure b").first).to_have_text("2 versions")
    page.locator("#set-list details").last.scroll_into_view_if_needed()
    expect(page.locator("#set-list details")).to_have_count(100)
    page.get_by_role("link", name="Scores").click()
    expect(page.locator("#scores")).to_contain_text(f"{measures['f']:.3f}")
    expect(page.locator("#scores tbody tr").first).to_contain_text(re.compile(r"set \d+ mixes \d+ workswork \d+: "))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_role("link", name="Review").click()
    expect(page.locator("#pair-list details[open]")).to_have_count(1)
    for _ in range(4):
        page.keyboard.press("j")
    choice = page.locator("#pair-list details[open]").get_by_role("button", name="Same song")
    expect(choice).to_be_in_viewport()
    assert choice.bounding_box()["height"] >= 44


def test_compare_has_a_button_for_each_passage_and_claims_nothing_of_different_songs(page, tmp_path):
    sound = render(compose(1), Arrangement(form="ABC"))
    write_audio(tmp_path / "a.wav", sound)
    write_audio(tmp_path / "b.wav", np.delete(sound, np.s_[20 * RATE : 30 * RATE]))
    run_cli("compare", tmp_path / "a.wav", tmp_path / "b.wav", "--report", tmp_path / "pair.html")
    page.goto((tmp_path / "pair.html").as_uri())
    expect(page.locator("h1")).to_have_text("Copies of one recording")
    page.get_by_role("button", name="A: ").nth(1).click()
    assert playing(page, "a.wav") == pytest.approx(30, abs=2)

    run_cli("compare", tmp_path / "a.wav", record(tmp_path / "c.wav", 2, 2), "--report", tmp_path / "pair.html")
    page.reload()
    expect(page.locator("h1")).to_have_text("Different songs")
    expect(page.locator("main")).not_to_contain_text(re.compile("version|key|tempo"))


def test_a_long_recording_is_a_timeline_that_plays(page, tmp_path):
    songs = [render(compose(piece), Arrangement(form="ABC")) for piece in (1, 2)]
    write_audio(tmp_path / "both.flac", np.concatenate(songs))
    for name, sound in zip("ab", songs, strict=True):
        write_audio(tmp_path / f"{name}.flac", sound)
    encode(tmp_path / "brief.wav", tune(1, seconds=3), codec="pcm_s16le")
    coversets.find(tmp_path, output=tmp_path / "out")
    page.goto((tmp_path / "out/report.html").as_uri())
    page.get_by_role("searchbox").fill("brief")
    expect(page.locator("#set-note")).to_contain_text("Skipped: brief.wav")
    page.get_by_role("link", name="Lone songs").click()
    page.get_by_role("link", name="both").click()
    page.locator(".timeline").get_by_role("button", name="b").click()
    assert playing(page, "both.flac") == pytest.approx(len(songs[0]) / RATE, abs=3)


def test_a_notebook_shows_names_as_text():
    shown = coversets.find(planted()[0], ids=[f"<b>{row}" for row in range(90)])._repr_html_()
    assert "<table>" in shown and "&lt;b&gt;" in shown and "<b>" not in shown


def test_no_report_leaves_no_stale_one(tmp_path):
    result = coversets.find(planted()[0], output=tmp_path)
    result.save(tmp_path, report=False)
    assert not (tmp_path / "report.html").exists()
