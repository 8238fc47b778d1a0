"""A chat request as OpenAI's clients send it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from mosaic.context import Context
from mosaic.server.access import THREAD_NAME
from mosaic.text.escaping import storable

MAX_MESSAGES = 10_000


class Part(BaseModel):
    type: str
    text: str = ""


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None

    @property
    def parts(self) -> list[Part]:
        if isinstance(self.content, list):
            return self.content
        return [Part(type="text", text=self.content or "")]

    @property
    def text(self) -> str:
        return storable("\n".join(part.text for part in self.parts if part.text))


class Options(Context):
    """MOSAIC's own fields. `user_id` is ignored."""

    thread: str | None = Field(default=None, pattern=THREAD_NAME)
    """The conversation's name."""
    notice_apart: bool = False
    """Whether you show `mosaic.notice` yourself. If not, it opens the content."""
    retries: str | None = Field(default=None, max_length=200)
    """The `message_id` of the stored message that this request sends again."""
    stoppable: bool = False
    """Whether `POST /threads/NAME/stop` can end the turn."""


class StreamOptions(BaseModel):
    include_usage: bool = False


class ChatRequest(BaseModel):
    """Fields that are not named here, such as `temperature` and `tools`, are ignored."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    model: str = Field(max_length=200)
    messages: list[ChatMessage] = Field(max_length=MAX_MESSAGES)
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = 1
    user: str | None = None
    """The person, when the token is a service's."""
    safety_identifier: str | None = None
    """The same, under OpenAI's newer name."""
    mosaic: Options = Options()


class ChatHeaders(BaseModel):
    x_mosaic_thread: str | None = Field(default=None, pattern=THREAD_NAME)
    x_mosaic_chore: str = ""
    """With any value, the request is the app's own errand, and no turn."""
    x_openwebui_user_id: str = ""
    x_openwebui_chat_id: str = Field(default="", max_length=200)
