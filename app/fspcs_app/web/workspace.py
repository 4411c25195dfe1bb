"""What the routes work on, and who is asking."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Header, Request
from starlette.requests import ClientDisconnect

from fspcs_app.assist.assistant import Assistant
from fspcs_app.assist.batch import Batch
from fspcs_app.errors import Refused
from fspcs_app.project import Project
from fspcs_app.project.records import Editor


@dataclass
class Workspace:
    """`may_open_paths` is false on a shared server, whose visitors must not browse its disk."""

    project: Project
    assistant: Assistant
    batch: Batch
    demo: bool
    may_open_paths: bool
    first: int | None = None
    """The scene that a new tab opens: the first that the command named."""
    unread: int = 0
    """Files that are still to be added in the background."""
    faults: list[str] = field(default_factory=list)
    """A line for each file that could not be added at launch."""


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


async def _editor(
    request: Request,
    x_tab: Annotated[str, Header(max_length=64)],
    x_seen: Annotated[int, Header(ge=0, lt=2**53)],
) -> Editor:
    return Editor(request.state.user, x_tab, x_seen)


async def _body(request: Request) -> bytes:
    try:
        return await request.body()
    except ClientDisconnect as error:  # A tab that closes in mid-request is no fault of the server's.
        raise Refused("The request was cut off. Try again.") from error


Work = Annotated[Workspace, Depends(_workspace)]
Who = Annotated[Editor, Depends(_editor)]
RawBody = Annotated[bytes, Depends(_body)]
