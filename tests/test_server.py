import io
import shutil
import socket
import wave
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import coversets
from coversets.audio.synthesis import RATE, arrange, compose, render, write_audio
from tests.browsers import browser_named, playing, served, watched_page
from tests.conftest import as_input, catalogue, run_cli
from tests.made_up_files import encode
from tests.test_report import TRAP

ALAC, TRACK = "odd/work0.m4a", "album.flac#02"


@pytest.fixture(scope="module")
def found(music, tmp_path_factory):
    """A result of the music, with a version that no browser plays, an album with a sheet, and a clip beside it."""
    folder = tmp_path_factory.mktemp("served")
    shutil.copytree(music, folder / "Music")
    (folder / "Music/odd").mkdir()
    sound = render(compose(100), arrange(77))
    encode(folder / "Music" / ALAC, sound, codec="alac", tags={"title": TRAP})
    write_audio(
        folder / "Music/album.flac",
        np.r_[render(compose(50), arrange(1))[: 30 * RATE], render(compose(101), arrange(78))],
    )
    (folder / "Music/album.cue").write_text(
        "FILE album.wav WAVE\nTRACK 1 AUDIO\nINDEX 01 0:00:00\nTRACK 2 AUDIO\nINDEX 01 0:30:00\n"
    )
    write_audio(folder / "clip.mp3", sound[20 * RATE : 32 * RATE])
    coversets.find(folder / "Music", output=folder / "out")
    return folder


@pytest.fixture
def out(found, tmp_path):
    return shutil.copytree(found / "out", tmp_path / "out")


@pytest.fixture(scope="module")
def client(found):
    with served(found / "out") as client:
        yield client


def test_only_the_token_from_this_computers_own_page_gets_in(client):
    token, url = client.headers["Authorization"].split()[1], f"/api/song?id={ALAC}"
    assert client.get(url).json()["title"] == TRAP
    refused = [
        {"Authorization": ""},
        {"Authorization": "Bearer x"},
        {"Host": "example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    assert [client.get(url, headers=headers).status_code for headers in refused] == [401, 401, 403, 403, 403]
    assert [
        client.get(path, headers=refused[0]).status_code for path in ("/", "/openapi.json", f"/?token={token}")
    ] == [401, 401, 200]
    assert client.post(f"/api/removals?token={token}", headers=refused[0], json={"id": ALAC}).status_code == 401
    assert client.post("/api/removals", json={"id": "x" * 100_000}).status_code == 413


def test_only_the_librarys_songs_are_served_and_uploads_name_no_files(client, found):
    for name in ("../clip.mp3", str(found / "clip.mp3"), "album.flac", "album.cue"):
        assert client.get("/api/audio", params={"id": name}).status_code == 404
    answer = client.post("/api/search?name=list.m3u", content=str(found / "clip.mp3"))
    assert (answer.status_code, answer.json()["detail"]) == (400, "list.m3u: not readable as audio")
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        headers = f"Host: {client.base_url.netloc.decode()}\r\nAuthorization: {client.headers['Authorization']}"
        connection.sendall(f"POST /api/search HTTP/1.1\r\n{headers}\r\nContent-Length: {5 << 30}\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)


def test_every_format_and_track_is_playable_and_seekable(client, found):
    for name in (ALAC, TRACK):
        with wave.open(io.BytesIO(client.get("/api/audio", params={"id": name}).content)) as sound:
            seconds = client.get("/api/song", params={"id": name}).json()["seconds"]
            assert sound.getnframes() / sound.getframerate() == pytest.approx(seconds, abs=0.2)
    name = "artist 0/work0 [live].flac"
    part = client.get("/api/audio", params={"id": name}, headers={"Range": "bytes=100-199"})
    assert (part.status_code, part.content) == (206, (found / "Music" / name).read_bytes()[100:200])


def test_search_lists_and_the_description(client, found):
    best = client.post("/api/search?name=clip.mp3", content=(found / "clip.mp3").read_bytes()).json()[0]
    assert (best["query"], best["match"], best["relation"]) == ("clip.mp3", ALAC, "excerpt")
    listed = client.post("/api/setlist", content=(found / "Music/album.flac").read_bytes()).json()
    assert listed[-1]["set"] == client.get("/api/song", params={"id": TRACK}).json()["set"]
    pages = [client.get(f"/api/songs?offset={offset}&limit=10").json() for offset in (0, 10)]
    assert [song["id"] for page in pages for song in page["items"]] == coversets.Library(found / "out").result().ids
    assert {f"/api/{name}" for name in ("song", "set", "explain", "search", "changes", "decisions")} <= set(
        client.get("/openapi.json").json()["paths"]
    )


def test_decisions_outlast_many_clients_a_run_and_a_kill(tmp_path):
    vectors, ids, works = catalogue()
    coversets.find(**as_input("lists", vectors, ids), output=tmp_path)
    pairs = ids[works >= 40].reshape(-1, 2).tolist()
    with served(tmp_path) as client, ThreadPoolExecutor(8) as pool:
        answers = [
            pool.submit(client.post, "/api/decisions", json={"a": a, "b": b, "same": True}) for a, b in pairs[1:]
        ]
        coversets.find(**as_input("lists", vectors, ids), output=tmp_path)
        assert {answer.result().status_code for answer in answers} == {200}
        assert client.post("/api/decisions", json={"a": pairs[0][0], "b": pairs[0][1], "same": True}).is_success
        assert client.get("/api/decisions?limit=1").json() == {
            "total": 40,
            "items": [{"a": pairs[0][0], "b": pairs[0][1], "same": True}],
        }
        client.process.kill()
    with served(tmp_path) as client:
        assert client.get("/api/sets").json()["total"] == 80
    assert pl.read_csv(tmp_path / "sets.csv")["set"].null_count() == 0


def test_any_member_can_be_taken_out_and_joined_again(tmp_path):
    vectors, ids, _ = catalogue()
    members = coversets.find(**as_input("lists", vectors, ids), output=tmp_path).sets[0].members
    with coversets.Library(tmp_path) as library:
        for song in members:
            rest = [other for other in members if other != song]
            library.take_out(song)
            assert (library.song(song)["set"], library.members(library.song(rest[0])["set"])) == (None, rest)
            library.join(song, rest[1])
            assert library.members(library.song(song)["set"]) == members
            library.mark_original(song)
            assert library.song(song)["original_reason"] == "you said so"


def test_a_port_that_is_taken_is_named(client, found):
    outcome = run_cli("serve", found / "out", "--port", client.base_url.port, "--no-browser")
    assert outcome.status == 1 and "cannot listen on port" in outcome.err


@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_listening_correcting_and_asking_in_a_browser(name, out, found):
    def set_in_file(song):
        return pl.read_csv(out / "sets.csv").filter(id=song)["set"].item()

    def tab(label):
        page.locator("#tabs").get_by_role("link", name=label).click()

    with served(out) as client, browser_named(name) as browser, watched_page(browser) as page:
        page.goto(client.address)
        page.get_by_role("searchbox").fill("odd work0")
        expect(page.locator("#set-list details")).to_have_count(1)
        page.locator("#set-list summary").click()
        row = page.locator(".version").filter(has_text=TRAP)
        row.get_by_role("button", name="Play").click()
        playing(page, ALAC)
        page.get_by_label("Position").fill("40")
        assert playing(page, ALAC) == pytest.approx(41, abs=2)
        row.get_by_role("button", name="The original").click()
        expect(row).to_contain_text("you said so")
        row.get_by_role("button", name="Not this song").click()
        expect(page.locator("#set-note")).to_contain_text(f"In no set: {TRAP}")
        assert set_in_file(ALAC) is None

        page.locator("#set-note a").click()
        page.locator("details summary").first.click()
        expect(page.locator(".evidence")).to_contain_text("sound")
        tab("Decisions")
        page.locator("#decision-list").get_by_role("button", name="Undo").click()
        expect(page.locator("#decision-list .line")).to_have_count(0)
        assert set_in_file(ALAC) is not None

        tab("Lone songs")
        page.get_by_role("link", name="Song 7").click()
        page.get_by_role("button", name="Join with").click()
        page.get_by_label("The other song").fill("song 6")
        expect(page.locator("dialog .choices button")).to_have_count(1)
        page.locator("dialog .choices button").click()
        expect(page.locator(".version .badge a")).to_contain_text("set")

        tab("Identify a file")
        page.locator("input[type=file]").set_input_files(found / "clip.mp3")
        expect(page.locator("#answer h2")).to_have_text(f"clip.mp3 is an excerpt of {TRAP}", timeout=60_000)
        page.get_by_role("button", name="This at").first.click()
        place = playing(page, ALAC)
        assert min(abs(place - 21), abs(place - 79.5)) < 2.5  # The clip's very samples come again 58.5 seconds on.


def test_the_table_and_playlists_are_for_people(found, tmp_path):
    coversets.export(found / "out", tmp_path / "table.csv", format="table")
    table = pl.read_csv(tmp_path / "table.csv")
    assert table.columns[:4] == ["set", "title", "artist", "role"] and table["set"].drop_nulls().is_sorted()
    assert set(table.drop_nulls("set").unique("set", keep="first")["role"]) == {"likely original"}
    coversets.export(found / "out", tmp_path / "lists", format="m3u8")
    assert "Song 2 (set 3).m3u8" in {path.name for path in (tmp_path / "lists").iterdir()}
