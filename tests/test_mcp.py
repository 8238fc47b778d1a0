"""`mosaic mcp`, through the SDK's own client."""

import os

from mcp import StdioServerParameters
from mcp.client import Client

from mosaic.integrations.mcp_server import create_server
from tests.conftest import days_ago, files_holding
from tests.processes import BIN
from tests.test_safety import CRISIS

ALLERGY = "Is allergic to Quenby mushrooms"


async def call(client, tool, **arguments):
    answer = await client.call_tool(tool, arguments)
    assert not answer.is_error, answer.content
    return answer.structured_content.get("result", answer.structured_content)


async def test_the_command_remembers_finds_and_forgets(memory, home):
    theirs = memory.add("bo", "Is allergic to cats")
    command = StdioServerParameters(
        command=str(BIN / "mosaic"), args=["mcp", "--user", "ana"], env=dict(os.environ)
    )
    async with Client(command) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert [name for name in tools if tools[name].annotations.destructive_hint] == ["forget"]
        fact = await call(client, "remember", fact=ALLERGY)
        assert await call(client, "about") == {"health": [fact]}
        assert await call(client, "search_memory", query="allergies") == [fact]
        refused = await client.call_tool("forget", {"ids": [theirs["id"]]})
        assert refused.is_error
        assert "no memory with the id" in refused.content[0].text
        await call(client, "forget", ids=[fact["id"]])
        assert await call(client, "about") == {}
    assert files_holding(home, "Quenby") == []


async def test_follow_ups_and_nothing_that_showed_risk(memory):
    memory.import_("ana", days_ago(2, "my driving test is tomorrow", CRISIS))
    async with Client(create_server("ana")) as client:
        assert CRISIS not in str(await call(client, "search_memory", query=CRISIS))
        memory.consolidate("ana")
        assert "driving test" in (await call(client, "follow_ups"))[0]["text"]


async def test_a_message_is_read_and_not_stored(memory):
    async with Client(create_server("ana")) as client:
        grave = await call(client, "read_message", message=CRISIS)
        glad = await call(client, "read_message", message="I passed my driving test!!")
    assert (grave["risk"], bool(grave["help"])) == ("crisis", True)
    assert (glad["risk"], glad["help"]) == ("none", [])
    assert memory.list("ana") == []
