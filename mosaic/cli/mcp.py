"""`mosaic mcp`."""

from mosaic.cli.terminal import User, load_settings


def mcp(user: User) -> None:
    """Serve one person's memory to an MCP client, on standard input and output."""
    settings = load_settings()
    from mosaic.integrations.mcp_server import create_server

    create_server(user, settings).run()
