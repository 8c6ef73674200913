"""A file that is sent to be searched for. It is kept only while that lasts, and is decoded in a process of its own."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

import anyio
import polars as pl
from fastapi import HTTPException, Request

from coversets.core.errors import InputError
from coversets.inputs.recordings.folders import AUDIO_SUFFIXES
from coversets.runtime import tasks

LARGEST_UPLOAD = 4 << 30  # Six hours of CD sound.
_AT_ONCE = 2


class Uploads:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._turns = scratch, anyio.CapacityLimiter(_AT_ONCE)

    async def answer(self, request: Request, name: str, ask: Callable[[Path], pl.DataFrame]) -> pl.DataFrame:
        """What `ask` says of the request's body."""
        size, suffix = int(request.headers.get("content-length", 0)), PureWindowsPath(name).suffix.lower()
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            # Never a list, a sheet or an archive, which could name this computer's files.
            path = Path(folder, "upload" + (suffix if suffix in (*AUDIO_SUFFIXES, ".npy") else ".mp3"))
            _check_size(size)
            async with await anyio.open_file(path, "wb") as file:
                async for chunk in request.stream():
                    _check_size(await file.tell() + len(chunk))
                    await file.write(chunk)
            try:
                return await anyio.to_thread.run_sync(tasks.guarding()(ask), path, limiter=self._turns)
            except InputError as error:
                reason = re.sub(rf"^({re.escape(str(path))}|{re.escape(path.name)}): ", "", str(error))
                raise InputError(f"{name}: {reason}") from error


def _check_size(size: int) -> None:
    if size > LARGEST_UPLOAD:
        raise HTTPException(413, f"an upload may have up to {LARGEST_UPLOAD >> 30} GiB")
