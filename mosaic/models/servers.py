"""The client and the profile of a model on an OpenAI-compatible server."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, HttpUrl, SecretStr

from mosaic.models.dialect import Dialect
from mosaic.models.profiles import ModelProfile, profile_of, size_class
from mosaic.settings import Endpoint, Settings

if TYPE_CHECKING:
    from langchain_openai import ChatOpenAI

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_LISTING_SECONDS = 5


@dataclass(frozen=True)
class _Provider:
    """A hosted service. Each keeps a model's thoughts apart from its text, or marks them."""

    context: int | None = 128_000
    """Of a model that neither it nor LangChain gives the context of."""
    limit_parameter: str = "max_tokens"
    refused: tuple[str, ...] = ()
    key_header: str | None = None
    headers: tuple[tuple[str, str], ...] = ()


_OPENAI = _Provider(limit_parameter="max_completion_tokens")
_AZURE = replace(_OPENAI, key_header="api-key")
_PROVIDERS = {
    "api.openai.com": _OPENAI,
    "openai.azure.com": _AZURE,
    "cognitiveservices.azure.com": _AZURE,
    "api.anthropic.com": _Provider(  # its list of models is the native one
        key_header="x-api-key", headers=(("anthropic-version", "2023-06-01"),)
    ),
    "generativelanguage.googleapis.com": _Provider(refused=("seed",)),
    "api.deepseek.com": _Provider(64_000, refused=("response_format",)),
    "openrouter.ai": _Provider(None),
}


class _Listed(BaseModel):
    """An item of `/models`, from vLLM, OpenRouter, Anthropic or llama.cpp."""

    context: int = Field(
        gt=0,
        validation_alias=AliasChoices(
            "max_model_len", "context_length", "max_input_tokens", AliasPath("meta", "n_ctx")
        ),
    )


def client_for(url: HttpUrl, key: SecretStr | None, **options: Any) -> "ChatOpenAI":
    from langchain_openai import ChatOpenAI
    from openai import DefaultHttpxClient

    provider = _provider_of(url)
    chat = ChatOpenAI(
        base_url=_root_of(url),
        default_query=dict(url.query_params()),
        api_key=key or SecretStr("none"),
        max_retries=0,
        use_responses_api=False,
        openai_proxy=None,
        # A proxy named in the environment must never see a conversation meant for this machine.
        http_client=DefaultHttpxClient(trust_env=url.host not in _LOOPBACK),
        **options,
    )
    if provider is not _OPENAI:  # the client takes these from the OPENAI_ variables, for any host
        chat.root_client.organization = chat.root_client.project = None
        chat.root_client._custom_headers = _headers_for(provider, key) if provider else {}
    return chat


def dialect_of(endpoint: Endpoint) -> Dialect:
    """What is known before the first request."""
    extra_body = endpoint.extra_body or {}
    if not endpoint.base_url:  # the embedded engine knows its template
        return Dialect(thoughts="marked", extra_body=extra_body)
    if (provider := _provider_of(endpoint.base_url)) is None:
        return Dialect(extra_body=extra_body)
    refused = frozenset(provider.refused)
    return Dialect(provider.limit_parameter, refused, thoughts="marked", extra_body=extra_body)


def served_profile(endpoint: Endpoint, settings: Settings) -> ModelProfile:
    """The context is the setting's, else the server's, else the one that LangChain knows."""
    url = endpoint.base_url
    assert url
    timeout, provider = min(settings.timeout, _LISTING_SECONDS), _provider_of(url)
    client = client_for(url, endpoint.api_key, model=endpoint.model, timeout=timeout)
    # On this machine, a hosted model's name is an alias of some other.
    local = url.host in _LOOPBACK
    known = ModelProfile(size_class(settings)) if local else profile_of(client, settings)
    context = settings.context_tokens or _listed_context(client) or known.known_context
    usual = provider.context if provider else None
    return replace(known, known_context=context or usual, json_schema=True)


def _provider_of(url: HttpUrl) -> _Provider | None:
    return next((p for host, p in _PROVIDERS.items() if f".{url.host}".endswith(f".{host}")), None)


def _root_of(url: HttpUrl) -> str:
    """People paste a request's whole address, or Azure's bare endpoint."""
    root = str(url).partition("?")[0].rstrip("/").removesuffix("/chat/completions")
    return f"{root}/openai/v1" if _provider_of(url) is _AZURE and url.path == "/" else root


def _headers_for(provider: _Provider, key: SecretStr | None) -> Mapping[str, str]:
    named = {provider.key_header: key.get_secret_value()} if provider.key_header and key else {}
    return dict(provider.headers) | named


def _listed_context(client: "ChatOpenAI") -> int | None:
    with suppress(Exception):  # a server need not list its models, and a real call names any fault
        listed = client.root_client.models.list().data
        # llama.cpp serves its one model under any name.
        (model,) = [item for item in listed if item.id == client.model_name] or listed
        return _Listed.model_validate(model.to_dict()).context
    return None
