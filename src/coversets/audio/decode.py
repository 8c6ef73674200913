"""One pass through an audio file: its sound a block at a time, and what the pass shows about the file."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
import av.container
import numpy as np

from coversets.audio import container as containers
from coversets.audio.downmix import Polarity, joined, mono_samples, stereo_samples
from coversets.audio.tags import is_medley, read_tags
from coversets.core.errors import InputError
from coversets.core.tracks import Track

_INVERTED = -1 / 3  # The channels' difference then has twice the power of their sum.
_PERHAPS_INVERTED = -0.1
_SLACK_SECONDS = 2  # Encoders pad, and containers round.
_SKIM_RUN, _SKIM_PERIOD = 8, 128  # In packets.


class Decoding:
    """A pass through the default audio stream of an open file. A damaged file gives whatever decodes."""

    def __init__(self, track: Track, container: av.container.InputContainer) -> None:
        self._path, self._container, self._stream = track.path, container, containers.default_stream(container)
        self._track, self._passed_seconds = track, 0.0
        self.stated_seconds = containers.stated_seconds(container, self._stream)
        self._polarity, self._is_chained, self._breaks_off = Polarity(), False, False
        self._bytes, self._packet_seconds, self._lost_seconds, self._position = 0, 0.0, 0.0, 0

    def samples(self, rate: int, *, is_inverted: bool = False) -> Iterator[np.ndarray]:
        """Blocks of mono float32 samples. `is_inverted` is what an earlier pass found."""
        blocks = mono_samples(self._polarity.noting(self._blocks(is_skimming=False)), rate, is_inverted=is_inverted)
        return blocks if self._track.is_whole else self._within_track(blocks, rate)

    def stereo(self, rate: int) -> Iterator[np.ndarray]:
        return self._within_track(stereo_samples(self._blocks(is_skimming=False), rate), rate)

    def _within_track(self, blocks: Iterator[np.ndarray], rate: int) -> Iterator[np.ndarray]:
        at, start, end = 0, self._track.start, self._track.end
        for block in blocks:
            first = round((start - self._passed_seconds) * rate) - at
            stop = len(block) if end is None else first + round((end - start) * rate)
            if len(part := block[max(0, first) : max(0, stop)]):
                yield part
            at += len(block)

    def skim(self) -> None:
        """Make the pass with only a short run of packets decoded now and then."""
        for _ in self._polarity.noting(self._blocks(is_skimming=True)):
            pass

    @property
    def is_inverted(self) -> bool:
        """Whether the two channels cancel each other in mono."""
        return self._polarity.agreement < _INVERTED

    def is_plain(self, seconds: float) -> bool:
        """Whether the sound is surely just the first stream's channels, added up, and all of it lasts this long."""
        return (
            self._stream.index == self._container.streams.audio[0].index
            and self._polarity.agreement > _PERHAPS_INVERTED
            and not (self._is_chained or self._breaks_off or self._lost_seconds > _SLACK_SECONDS)
            and max(self._packet_seconds, self._whole_seconds(seconds)) - seconds <= _SLACK_SECONDS
        )

    def facts(self, seconds: float) -> dict[str, Any]:
        """The tags, `seconds`, `format` and `bit_rate` (kbit/s), for a pass that gave this much sound.

        Only a file that decoded in part has `whole_seconds`, which is None if its length is unknown.
        """
        facts = {
            **read_tags(self._container.metadata, self._stream.metadata),  # Ogg keeps tags on the stream.
            "seconds": round(seconds, 1),
            "format": containers.format_of(self._stream),
            "bit_rate": round(self._bytes / 125 / max(self._packet_seconds, seconds - _SLACK_SECONDS, 1e-3)),
        }
        if not self._track.is_whole:
            return self._track.facts(facts)
        facts = self._track.facts(facts)
        if is_medley(self._path, str(facts.get("work_id", ""))):
            facts["medley"] = "1"
        if (whole := self._whole_seconds(seconds)) - seconds > _SLACK_SECONDS:
            return facts | {"whole_seconds": round(whole, 1)}
        is_cut = self._container.format.name == "ogg" and containers.ends_inside_ogg_page(self._path)
        return facts | ({"whole_seconds": None} if is_cut or (self._breaks_off and not self.stated_seconds) else {})

    def _whole_seconds(self, seconds: float) -> float:
        return max(self.stated_seconds, (seconds + self._lost_seconds) / containers.share_present(self._path))

    def _blocks(self, *, is_skimming: bool) -> Iterator[av.AudioFrame]:
        """FFmpeg fails where a chained Ogg's rate, channels or codec change, so the rest is opened afresh."""
        yield from joined(self._frames(self._container, is_skimming))
        while self._breaks_off and (start := self._next_link()) is not None:
            self._position, self._is_chained, self.stated_seconds = start, True, 0
            with suppress(InputError), containers.open_audio(self._path, start) as link:
                yield from joined(self._frames(link, is_skimming))

    def _frames(self, container: av.container.InputContainer, is_skimming: bool) -> Iterator[av.AudioFrame]:
        """The frames up to the end, or to where the container breaks off. This loop decides the speed."""
        stream, form = containers.default_stream(container), container.format.name
        stream.codec_context.thread_count = 1  # Files are spread over the cores already.
        size, ticks, is_ogg, self._breaks_off = 0, 0, form == "ogg", False
        try:
            for number, packet in enumerate(container.demux(stream)):
                if not number and form == "mp3":
                    count = containers.stated_mp3_frames(self._path, packet.pos or 0)
                    self.stated_seconds = count * _seconds_of(packet)
                if not self._track.is_whole:  # Seeking is not exact in every format, and passing packets is quick.
                    at = self._passed_seconds + float(ticks * (stream.time_base or 0))
                    if at > (self._track.end or np.inf) + _SLACK_SECONDS:
                        break
                    if not ticks and at + _seconds_of(packet) < self._track.start - _SLACK_SECONDS and packet.duration:
                        self._passed_seconds += _seconds_of(packet)
                        continue
                size += packet.size
                ticks += packet.duration or 0
                if is_skimming and number % _SKIM_PERIOD >= _SKIM_RUN:
                    continue
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    self._lost_seconds += _seconds_of(packet)
                    if self._position and self._next_link(packet.pos or 0) is not None:
                        self._breaks_off = True
                        break
                    continue
                if is_ogg and frames:
                    self._position = packet.pos or self._position
                yield from frames
        except av.FFmpegError:
            self._breaks_off = True
        except IndexError:  # PyAV's way to end a file in which a new stream has turned up.
            pass
        self._bytes += size
        self._packet_seconds += float(ticks * (stream.time_base or 0))

    def _next_link(self, before: int | None = None) -> int | None:
        """Where the first link of a chained Ogg starts after the last sound that decoded."""
        is_ogg = self._container.format.name == "ogg"
        return containers.next_ogg_link(self._path, self._position, before) if is_ogg else None


def _seconds_of(packet: av.Packet) -> float:
    return float((packet.duration or 0) * (packet.time_base or 0))
