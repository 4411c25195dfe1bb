"""The web application, put together."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from coseg import CosegError
from fspcs_app.assist.jobs import Pending
from fspcs_app.errors import Conflict, NotSaved
from fspcs_app.web import object_routes, project_routes, scene_routes
from fspcs_app.web.guard import Access, Guard
from fspcs_app.web.page import mount_page
from fspcs_app.web.wire import as_json
from fspcs_app.web.workspace import Workspace

VIEWER = Path(__file__).parents[1] / "viewer"

# Windows takes this from the registry, where it is often wrong, and browsers then refuse the modules.
mimetypes.add_type("text/javascript", ".js")


def create_app(workspace: Workspace, access: Access) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.workspace = workspace
    app.include_router(project_routes.router, prefix="/api")
    app.include_router(scene_routes.router, prefix="/api")
    app.include_router(object_routes.router, prefix="/api")
    app.mount("/viewer", StaticFiles(directory=VIEWER))
    app.add_exception_handler(CosegError, _explain)
    app.add_exception_handler(Pending, _explain)
    app.add_middleware(Guard, access=access)
    mount_page(app, VIEWER / "icon.svg")
    return app


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, Pending):
        return as_json({"message": str(error)}, 202)
    status = 409 if isinstance(error, Conflict) else 507 if isinstance(error, NotSaved) else 400
    return as_json({"message": str(error)}, status)
