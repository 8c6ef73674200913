"""Clips and concerts that are cut from the wild library and covers80. Settings were chosen on the `tune` works."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import scipy.signal

import coversets
from benchmarks.measure import folder_from, print_table, seconds_of
from benchmarks.wild_figures import labelled, wild_result
from coversets.audio.synthesis import RATE, write_audio


def samples_of(path, start=0.0, seconds=1e4):
    command = ["ffmpeg", "-v", "quiet", "-ss", str(start), "-t", str(seconds), "-i", path, "-vn", "-ac", "1"]
    samples = np.frombuffer(subprocess.check_output([*command, "-ar", str(RATE), "-f", "f32le", "-"]), np.float32)
    return 0.1 * samples / (samples.std() + 1e-9)


def write_phone_clip(path, source, start, random):
    """12 seconds with a room's echo, a phone's band, noise at 5 to 15 dB, 16 kbit/s, and maybe up to 4 % of speed."""
    speed = random.choice([1, random.uniform(0.96, 1.04)])
    sound = scipy.signal.resample(samples_of(source, start, 12 * speed), 12 * RATE)
    room = np.r_[1, 0.04 * random.normal(size=6000) * np.exp(-np.arange(6000) / 900)]
    band = scipy.signal.butter(4, [300, 3400], "band", fs=RATE, output="sos")
    sound = scipy.signal.sosfilt(band, scipy.signal.fftconvolve(sound, room)[: len(sound)])
    noise = scipy.signal.sosfilt(band, scipy.signal.lfilter([1], [1, -0.9], random.normal(size=len(sound))))
    sound += noise * sound.std() / noise.std() * 10 ** (-random.uniform(5, 15) / 20)
    command = ["ffmpeg", "-v", "quiet", "-f", "f32le", "-ar", str(RATE), "-i", "-", "-ar", "8000", "-b:a", "16k", path]
    subprocess.run(command, input=(0.7 * sound / np.abs(sound).max()).astype(np.float32).tobytes(), check=True)


def chromaprint(path):
    done = subprocess.run(["fpcalc", "-raw", "-json", "-length", "0", path], capture_output=True, check=False)
    return np.array(json.loads(done.stdout)["fingerprint"] if done.stdout else [], np.uint32)


def by_chromaprint(clips, files):
    """Each clip's file, time and share of differing bits, by trying every place."""
    prints = [chromaprint(file) for file in files]
    joined, starts = np.concatenate(prints), np.cumsum([0, *map(len, prints)])
    for clip in map(chromaprint, clips):
        errors = np.zeros(len(joined) - len(clip), np.uint16)
        for step, value in enumerate(clip):
            errors += np.bitwise_count(joined[step : step + len(errors)] ^ value)
        song = starts.searchsorted(errors.argmin(), "right") - 1
        yield song, (errors.argmin() - starts[song]) * 0.1238, errors.min() / 32 / max(1, len(clip))


def excerpts(folder, songs, out, scratch, count, half):
    random, chosen = (
        np.random.default_rng(1),
        songs.filter(pl.col("seconds") > 60, half=half).sample(2 * count, seed=1, shuffle=True),
    )
    held = songs.join(chosen[count:].join(chosen[:count], "work", "anti"), "work", "anti")
    clips, starts = [scratch / f"clip {number:03}.mp3" for number in range(len(chosen))], []
    for clip, (name, seconds) in zip(clips, chosen.select("id", "seconds").rows(), strict=True):
        starts.append(random.uniform(5, seconds - 20))
        write_phone_clip(clip, folder / name, starts[-1], random)
    coversets.find([folder / name for name in held["id"]], output=out, tags=False, report=False)
    found = coversets.search(clips, out, top=1).rows(named=True)
    ours = [
        (row["match"], row["passages"][0]["b_start"] - row["passages"][0]["a_start"]) if row["passages"] else None
        for row in found
    ]
    work_of = dict(songs.select("id", "work").rows())

    def figures(answers):
        truths = list(zip(answers, chosen["id"], starts, strict=True))
        placed = [bool(each) and each[0] == name and abs(each[1] - start) <= 2 for each, name, start in truths[:count]]
        return float(np.mean(placed)), float(
            np.mean([bool(each) and work_of[each[0]] != work_of[name] for each, name, _ in truths])
        )

    yield ["coversets", *figures(ours), float(np.mean([row["relation"] == "excerpt" for row in found[:count]]))]
    if shutil.which("fpcalc"):
        peer = list(by_chromaprint(clips, [folder / name for name in held["id"]]))
        tried = (
            [(held["id"][int(song)], time) if error < limit else None for song, time, error in peer]
            for limit in np.arange(0.1, 0.5, 0.005)
        )
        yield ["Chromaprint, at its best limit", *max(each for each in map(figures, tried) if each[1] < 0.01), None]


def cover_clips(folder, songs, out, scratch, half):
    chosen, work_of = (
        songs.filter(pl.col("work").str.starts_with("covers80"), half=half),
        dict(songs.select("id", "work").rows()),
    )
    random, clips = np.random.default_rng(2), [scratch / f"cover {number:03}.wav" for number in range(len(chosen))]
    for clip, (name, seconds) in zip(clips, chosen.select("id", "seconds").rows(), strict=True):
        write_audio(clip, samples_of(folder / name, random.uniform(0.1, 0.8) * (seconds - 30), 30))
    found = coversets.search(clips, out, top=2).partition_by("query")
    best = [
        matches.filter(pl.col("match") != name).row(0, named=True)
        for matches, name in zip(found, chosen["id"], strict=True)
    ]
    is_right = np.array([work_of[row["match"]] == work for row, work in zip(best, chosen["work"], strict=True)])
    is_named = np.array([row["same_song"] for row in best])
    return [len(best), *(float(each.mean()) for each in (is_right, is_right & is_named, ~is_right & is_named))]


def write_concert(path, files, random):
    """The songs with applause, applause and talk-like noise, or a crossfade between them. Returns their times."""
    sound, times = np.zeros(0, np.float32), []
    for file in files:
        song, kind = samples_of(file), random.integers(3)
        if kind == 0 and len(sound):
            fade = np.linspace(0, 1, 4 * RATE, dtype=np.float32)
            song = np.r_[sound[-len(fade) :] * fade[::-1] + song[: len(fade)] * fade, song[len(fade) :]]
            sound = sound[: -len(fade)]
        else:
            noise = scipy.signal.lfilter(
                [1], [1, -0.7], random.normal(size=int(random.uniform(4, 12 * kind + 8) * RATE))
            )
            swell = np.abs(np.sin(np.arange(len(noise)) * (9 if kind == 2 else 0.3) / RATE))
            sound = np.r_[sound, 0.03 * noise * swell].astype(np.float32)
        times.append((len(sound) / RATE, (len(sound) + len(song)) / RATE))
        sound = np.r_[sound, song]
    write_audio(path, (sound + 0.003 * random.normal(size=len(sound))).clip(-1, 1))
    return times


def concerts(folder, songs, out, scratch, half, count):
    covers80 = songs.filter(pl.col("work").str.starts_with("covers80")).sort("id")
    references = covers80.unique("work", keep="first", maintain_order=True)
    played = covers80.join(references, "id", "anti").filter(half=half).unique("work", keep="first", maintain_order=True)
    lone = songs.filter(pl.len().over("work") == 1, pl.col("seconds").is_between(120, 300), half=half)
    random, work_of, shows = np.random.default_rng(3), dict(songs.select("id", "work").rows()), []
    unknown = lone.sample(3 * count, seed=3)
    for number in range(count):
        known = np.resize(played["id"].to_numpy(), 15 * count)[15 * number :][:15]
        names = random.permutation([*known, *unknown["id"][3 * number :][:3]]).tolist()
        path = scratch / f"concert {number}.flac"
        shows.append((path, names, write_concert(path, [folder / name for name in names], random)))
    others = songs.join(pl.concat([covers80.join(references, "id", "anti"), unknown]), "id", "anti")
    for title, held in (("One version of each covers80 work", references), ("wild", others)):
        coversets.find([folder / name for name in held["id"]], output=out, tags=False, report=False)
        named, wrong, errors, ours, theirs = 0, 0, [], 0, 0
        with coversets.Library(out) as library:
            library.search(folder / shows[0][1][0])
            for path, names, times in shows:
                listed = []
                ours += seconds_of(lambda: listed.extend(library.setlist(path).drop_nulls("match").rows()))  # noqa: B023
                theirs += seconds_of(lambda: library.search([folder / name for name in names]))  # noqa: B023
                found = set()
                for start, end, match, *_ in listed:
                    place = int(np.argmax([min(end, stop) - max(start, first) for first, stop in times]))
                    wrong += work_of[match] != work_of[names[place]]
                    if work_of[match] == work_of[names[place]]:
                        found.add(place)
                        errors += [abs(start - times[place][0]), abs(end - times[place][1])]
                named += len(found)
        yield [
            title,
            named / 15 / count,
            f"{wrong} in {count}",
            float(np.mean(np.array(errors) <= 10)),
            f"{ours / theirs:.1f}",
        ]


def main(quick, half="test"):
    folder = folder_from("WILD", "the wild library")
    with tempfile.TemporaryDirectory() as name:
        scratch, out = Path(name), Path(name, "out")
        result = wild_result(out, quick)
        songs = labelled(result.songs["id"]).hstack(result.songs.select("seconds"))
        header = ["30-second clips", "Right song first", "And named", "Wrong verdicts"]
        print_table(header, [cover_clips(folder, songs, out, scratch, half)])
        header = ["12-second phone clips", "Named and placed", "Wrong", "Called an excerpt"]
        print_table(header, excerpts(folder, songs, out, scratch, 100, half))
        header = ["Concerts against", "Known songs found", "Wrong", "Boundaries within 10 s", "Times `search`"]
        print_table(header, concerts(folder, songs, out, scratch, half, 3))
