"""The form in which a library holds small arrays."""

import io
import json
import zlib
from collections.abc import Iterable

import numpy as np


def pack(arrays: Iterable[np.ndarray]) -> bytes:
    """Compress arrays, with a checksum: a line of JSON with each one's type and shape, then their bytes."""
    arrays = [np.ascontiguousarray(array) for array in arrays]
    header = json.dumps([[array.dtype.str, array.shape] for array in arrays]).encode()
    return zlib.compress(b"".join([header, b"\n", *(array.tobytes() for array in arrays)]), 1)


def unpack(data: bytes) -> list[np.ndarray]:
    stream = io.BytesIO(zlib.decompress(data))
    arrays = [np.empty(shape, kind) for kind, shape in json.loads(stream.readline())]
    for array in arrays:
        stream.readinto(array.reshape(-1).view(np.uint8).data)
    return arrays
