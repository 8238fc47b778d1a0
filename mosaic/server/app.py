"""Puts the server together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from mosaic.memory.api import Memory
from mosaic.models.chat import GivenModels
from mosaic.runtime.agent import Agent
from mosaic.server import completions, conversations, importing, memory, metrics, refusals
from mosaic.server.access import TokenCache
from mosaic.server.browser import routes as page
from mosaic.server.browser.links import Links
from mosaic.server.limits import RequestLimits
from mosaic.server.turns import Turns
from mosaic.settings import Settings

_PAGE = Path(__file__).with_name("page")


def create_app(settings: Settings | None = None, *, model: GivenModels = None) -> FastAPI:
    """The ASGI app of `mosaic serve`. The arguments are those of `create_graph`."""
    agent = Agent(settings or Settings(), model)
    backend, turns = agent.backend, Turns(agent)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await run_in_threadpool(backend.store.check)
        turns.warm_up()
        yield
        await run_in_threadpool(turns.finish)

    app: FastAPI = FastAPIOffline(
        title="MOSAIC",
        version=version("mosaic-agent"),
        lifespan=lifespan,
        redoc_url=None,
        # FastAPI's own spans hold the query, which names the person, and its logs quote errors.
        telemetry={"tracing": False, "logs": False},
    )
    app.state.backend, app.state.turns, app.state.memory = backend, turns, Memory.over(backend)
    app.state.token_cache, app.state.links = TokenCache(backend.store), Links(backend.store)
    app.state.agent = agent
    for routes in (completions, memory, importing, conversations, page):
        app.include_router(routes.router, prefix="/v1")
    app.include_router(metrics.router)
    app.get("/health", tags=["health"])(health)
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.get("/", include_in_schema=False)(lambda: FileResponse(_PAGE / "index.html"))
    # A service worker reaches only what is beside or below it.
    app.get("/worker.js", include_in_schema=False)(lambda: FileResponse(_PAGE / "worker.js"))
    refusals.install(app)
    app.add_middleware(RequestLimits, most_bytes=backend.settings.server.max_request_bytes)
    return app


def health(request: Request) -> dict[str, str]:
    """Whether the store answers. It needs no token, and tells nothing else."""
    request.app.state.backend.store.check()
    return {"status": "ok"}
