"""The JSON API. Each route is a call of `Browser`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import FileResponse, Response
from pydantic import BaseModel, StrictBool
from pydantic_core import to_json

from coversets.api.browsing import Browser, Order
from coversets.core.alignment import Passage
from coversets.core.defaults import SEARCH_TOP
from coversets.library.explanation import Explanation
from coversets.report import model
from coversets.server.audio_files import AudioFiles
from coversets.server.uploads import Uploads

_UPLOAD = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}


class Verdict(BaseModel):
    """A null `same` takes a decision back."""

    a: model.Id
    b: model.Id
    same: StrictBool | None


class Both(BaseModel):
    a: model.Id
    b: model.Id


class One(BaseModel):
    id: model.Id


class Mark(One):
    is_original: StrictBool = True


@dataclass
class Found:
    query: model.Id
    rank: int
    match: model.Id
    probability: float
    same_song: bool
    set: int | None
    distance: float | None
    relation: str | None
    passages: list[Passage]


@dataclass
class Listed:
    start: float
    end: float
    match: str | None
    set: int | None
    relation: str | None
    probability: float | None


async def _part(
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> slice:
    return slice(offset, offset + limit)


Part = Annotated[slice, Depends(_part)]


def routes(library: Browser, scratch: Path, changed: Callable[[], None]) -> APIRouter:
    """`changed` is called after each correction."""
    api, uploads, audio_files = APIRouter(prefix="/api"), Uploads(scratch), AudioFiles(scratch)

    @api.get("/song", response_model=model.Song)
    def song(id: str) -> Response:
        """A song's whole row of sets.csv."""
        return Response(
            to_json(library.song(id), inf_nan_mode="null", bytes_mode="hex", fallback=str),
            media_type="application/json",
        )

    @api.get("/set")
    def cover_set(id: Annotated[int, Query(ge=1, lt=2**31)], part: Part) -> model.CoverSet:
        return library.cover_set(id, part)

    @api.get("/overview")
    def overview() -> model.Overview:
        return library.overview()

    @api.get("/sets")
    def sets(part: Part, query: str = "", order: Order = "news") -> model.Page[model.CoverSet]:
        return library.sets(query, order, part)

    @api.get("/songs")
    def songs(part: Part, query: str = "", lone: bool = False) -> model.Page[model.Song]:
        return library.songs(query, lone, part)

    @api.get("/matches")
    def matches(id: str) -> list[model.Match]:
        return library.matches(id)

    @api.get("/parts")
    def parts(id: str) -> list[model.Part]:
        """The songs that a medley or a concert holds."""
        return library.parts(id)

    @api.get("/explain")
    def explain(a: str, b: str) -> Explanation:
        return library.explain(a, b)

    @api.get("/alignment")
    def alignment(a: str, b: str) -> model.Alignment | None:
        return library.alignment(a, b)

    @api.get("/review")
    def review(part: Part) -> model.Page[model.Pair]:
        return library.review(part)

    @api.get("/changes")
    def changes(part: Part) -> model.Page[model.Change]:
        return library.changes(part)

    @api.get("/skipped")
    def skipped(part: Part, query: str = "") -> model.Page[model.Skipped]:
        return library.skipped(query, part)

    @api.get("/scores")
    def scores() -> model.Evaluation | None:
        return library.evaluation()

    @api.get("/decisions")
    def decisions(part: Part) -> model.Page[model.Decision]:
        """The latest first."""
        return library.latest_decisions(part)

    @api.get("/originals")
    def originals(part: Part) -> model.Page[model.Song]:
        return library.originals(part)

    @api.post("/decisions")
    def decide(verdict: Verdict) -> Verdict:
        library.decide(verdict.a, verdict.b, verdict.same)
        changed()
        return verdict

    @api.post("/joins")
    def join(both: Both) -> Both:
        """Join two songs' sets, and take back the decisions that keep those apart."""
        library.join(both.a, both.b)
        changed()
        return both

    @api.post("/removals")
    def take_out(song: One) -> One:
        """Take a song, with its copies, out of its set."""
        library.take_out(song.id)
        changed()
        return song

    @api.post("/originals")
    def mark_original(mark: Mark) -> Mark:
        library.mark_original(mark.id, mark.is_original)
        changed()
        return mark

    @api.get("/audio", response_class=FileResponse)
    def audio(id: str, transcode: bool = False) -> FileResponse:
        """A song's sound, as WAV if its own format may be unknown to browsers, or with `transcode`."""
        path, kind = audio_files.playable(library.track(id), None if transcode else library.song(id).get("format"))
        return FileResponse(path, media_type=kind)

    @api.post("/search", response_model=list[Found], openapi_extra=_UPLOAD)
    async def search(
        request: Request, name: str = "upload", top: Annotated[int, Query(ge=1, le=1000)] = SEARCH_TOP
    ) -> Any:
        """The body is an audio or `.npy` file, which has this `name`."""
        found = await uploads.answer(request, name, partial(library.search, top=top))
        return found.with_columns(query=pl.lit(name) if found["query"].dtype == pl.String else "query").to_dicts()

    @api.post("/setlist", response_model=list[Listed], openapi_extra=_UPLOAD)
    async def setlist(request: Request, name: str = "upload") -> Any:
        """The body is an audio file."""
        return (await uploads.answer(request, name, library.setlist)).to_dicts()

    return api
