"""`POST /api/v1/events`, and the guard of every route that writes."""

import asyncio
import json
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StrictStr,
    StringConstraints,
    model_validator,
)
from starlette.exceptions import HTTPException

from taglore.data import events
from taglore.errors import UnsupportedJobError
from taglore.web.access import MAX_BATCH, MAX_N
from taglore.web.api import FAILURES, Failure
from taglore.web.responses import API

_Text = Annotated[StrictStr, StringConstraints(strip_whitespace=True)]
_Name = Annotated[
    StrictStr,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=4000),
    BeforeValidator(lambda name: str(name) if type(name) is int else name, StrictStr | StrictInt),
]
_Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]


def _in_utc(time: datetime) -> datetime:
    if not 1900 < time.year < 3000:
        raise ValueError("the year is not between 1900 and 3000")
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


class Event(BaseModel):
    """With `user` it is an interaction, and with `tags` a tagging. The rest describes the item."""

    model_config = ConfigDict(extra="forbid")

    id: _Name | None = Field(None, description="An event whose id is already stored is ignored.")
    item: _Name
    user: _Name | None = None
    time: Annotated[datetime, AfterValidator(_in_utc)] | None = Field(
        None, description="By default now."
    )
    count: Annotated[_Number, Field(gt=0, le=1e9)] | None = None
    rating: _Number | None = None
    tags: Annotated[list[_Name], Field(max_length=MAX_N)] | None = None
    title: _Text | None = None
    text: _Text | None = None
    url: _Text | None = None
    attributes: dict[_Name, StrictBool | StrictInt | _Number | _Text | None] | None = None

    def stored(self, now: datetime) -> events.Event:
        given: dict[str, Any] = {name: value for name, value in self if value not in ("", [])}
        values = {
            name: (value or None) if isinstance(value, str | None) else json.dumps(value)
            for name, value in (self.attributes or {}).items()
        }
        time = (self.time or now).isoformat(timespec="microseconds")
        return replace(events.Event(**given), time=time, attributes=values)


class Events(BaseModel):
    """A bare list of events will do too, and so will one event."""

    model_config = ConfigDict(extra="forbid")

    events: Annotated[list[Event], Field(max_length=MAX_BATCH)]

    @model_validator(mode="before")
    @classmethod
    def _wrapped(cls, body: object) -> object:
        if isinstance(body, dict) and "events" not in body:
            body = [body]
        return {"events": body} if isinstance(body, list) else body


class Receipt(BaseModel):
    stored: int
    duplicates: int = Field(description="Those whose id was stored before.")
    forgotten: int = Field(description="Those of a forgotten user or item, which are dropped.")


async def may_write(request: Request) -> None:
    """A browser says which site a request comes from. --allow-origin lets a site read, no more."""
    headers = request.headers
    is_own = headers.get("origin", "").partition("://")[2] == headers.get("host")
    site = headers.get("sec-fetch-site", "same-origin")
    if site != "same-origin" or ("origin" in headers and not is_own):
        raise HTTPException(
            403, "Another site's page cannot write here. Send this from its server."
        )
    if request.app.state.model.site.live is None:
        raise UnsupportedJobError("This server is read-only. Start it with --journal FILE.")


WRITE_FAILURES: dict[int | str, dict[str, Any]] = FAILURES | {
    403: {"model": Failure, "description": "The request comes from another site's page."},
    409: {"model": Failure, "description": "The server has no journal."},
    503: {"model": Failure, "description": "Nothing was stored, as on a full disk. Try again."},
}

router = APIRouter(prefix=API)


@router.post(
    "/events",
    operation_id="post_events",
    dependencies=[Depends(may_write)],
    responses=WRITE_FAILURES,
)
async def post_events(request: Request, given: Events) -> Receipt:
    """Store interactions, taggings, new items and changed attributes: all of them, or none."""
    now, live = datetime.now(UTC).replace(tzinfo=None), request.app.state.model.site.live
    return Receipt(
        **await asyncio.to_thread(live.record, [one.stored(now) for one in given.events])
    )
