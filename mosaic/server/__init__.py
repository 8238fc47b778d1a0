"""The HTTP server and its page: parse, call, render."""

from mosaic.server.app import create_app

__all__ = ["create_app"]
