"""Made-up sound in the containers and shapes that `write_audio` does not make."""

import av
import numpy as np

from coversets.audio.synthesis import RATE, arrange, compose, render


def tune(piece, arrangement=1, seconds=40):
    return render(compose(piece), arrange(arrangement))[: seconds * RATE].astype(np.float32)


def encode(path, *tracks, codec, container=None, rate=RATE, default=None, tags=None, bit_rate=None):
    """Write a stream per track, which is samples at `RATE`, or a row of them per channel."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tracks = [np.atleast_2d(track) for track in tracks]
    with path.open("wb") as file, av.open(file, "w", format=container) as target:
        target.metadata.update(tags or {})
        layouts = ["mono" if len(track) == 1 else "stereo" for track in tracks]
        streams = [target.add_stream(codec, rate=rate, layout=layout) for layout in layouts]
        for number, stream in enumerate(streams):
            stream.codec_context.bit_rate = bit_rate or 64_000
            if number == default:
                stream.disposition = av.stream.Disposition.default.value
        for stream, track, layout in zip(streams, tracks, layouts, strict=True):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(track, np.float32), "fltp", layout)
            frame.sample_rate, frame.pts = RATE, 0
            target.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def chain(path, *links):
    """Join Ogg files end to end. A link is its samples, codec and rate."""
    path.write_bytes(
        b"".join(
            encode(path, sound, codec=codec, container="ogg", rate=rate).read_bytes() for sound, codec, rate in links
        )
    )
    return path


def cut(path, share=0.6):
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data))])
    return path
