"""Real browsers and a real server, for the tests of the page."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from playwright.sync_api import sync_playwright

PROGRAMS = {"chromium": ["chromium", "chromium-browser", "google-chrome"], "firefox": ["firefox-esr", "firefox"]}
NO_EMULATION = dict.fromkeys(["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null")


@contextmanager
def browser_named(name):
    if (program := next(filter(None, map(shutil.which, PROGRAMS[name])), None)) is None:
        pytest.skip(f"the page's tests need {name} on PATH")
    with sync_playwright() as playwright:
        if name == "chromium":
            options = ["--disable-background-networking", "--disable-quic"]
            yield playwright.chromium.launch(executable_path=program, args=options)
        else:
            preferences = {"media.autoplay.default": 0, "media.cubeb.force_null_context": True}
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=program, firefox_user_prefs=preferences
            )


@contextmanager
def watched_page(browser):
    """Fails the test on a script error, a dialog, or a request for anything that is not on this computer."""
    context, faults = browser.new_context(**NO_EMULATION), []
    page, local = context.new_page(), ("file:", "data:", "blob:", "http://127.0.0.1:")
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    context.close()
    assert faults == []


def playing(page, song):
    """Wait until this song alone sounds, and give its place in the file."""
    find = """[...document.querySelectorAll("audio")].filter((audio) => !audio.paused)
        .map((audio) => [audio.dataset.song, audio.readyState > 2 && !audio.seeking, audio.currentTime])"""
    for _ in range(200):
        found = page.evaluate(find)
        if [each[:2] for each in found] == [[song, True]]:
            return found[0][2]
        page.wait_for_timeout(50)
    raise AssertionError(found)


@contextmanager
def served(folder):
    """A client that has the token, with the page's `address` and the server's `process`."""
    command = [sys.executable, "-m", "coversets", "serve", folder, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            parts = urlsplit(address := process.stdout.readline().strip())
            headers = {"Authorization": f"Bearer {parse_qs(parts.query)['token'][0]}"}
            with httpx.Client(
                base_url=f"http://{parts.netloc}", headers=headers, timeout=120, trust_env=False
            ) as client:
                client.address, client.process = address, process
                yield client
        finally:
            process.terminate()
