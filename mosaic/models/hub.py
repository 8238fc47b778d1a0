"""Finds model files: on disk if they are there, else by a one-time download."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from mosaic.errors import MosaicError, SettingsError
from mosaic.settings import EMBEDDED_MODEL, ROLES, Settings

log = logging.getLogger("mosaic")

READING_MODEL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
PAIR_MODEL = "google/flan-t5-large"
MEANING_MODEL = "sentence-transformers/all-mpnet-base-v2"
MAPS_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
RELEVANCE_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"

# The packaged heads fit these weights and no others.
_REVISIONS = {
    READING_MODEL: "4328cf26390c98c5e3c738b4460a05b95f4911f5",
    PAIR_MODEL: "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a",
    MEANING_MODEL: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    MAPS_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    RELEVANCE_MODEL: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "ibm-granite/granite-3.3-2b-instruct": "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
}
_HUB_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_HUB_FILE = re.compile(rf"({_HUB_REPOSITORY.pattern})/(.+\.gguf)", re.IGNORECASE)


def revision_of(name: str) -> str | None:
    """None, which is the latest, for a model of the user's choice."""
    return _REVISIONS.get(name)


def chat_model_file(name: str, settings: Settings) -> Path:
    """The GGUF file for a path, an `owner/repository/file.gguf` or a checkpoint that we convert."""
    if file := cached_chat_model_file(name, settings):
        return file
    if not is_hub_name(name):
        raise SettingsError(
            f"Wrong setting model (MOSAIC_MODEL): there is no GGUF file at {name}. Give a path or "
            "owner/repository/file.gguf, or set MOSAIC_BASE_URL to the server that has this model."
        )
    if hosted := _HUB_FILE.fullmatch(name):
        return _download(*hosted.groups())
    return _download_and_convert(name, settings)


def cached_chat_model_file(name: str, settings: Settings) -> Path | None:
    """Like `chat_model_file`, without the network."""
    candidates = [Path(name).expanduser(), _converted_path(name, settings)]
    if hosted := _HUB_FILE.fullmatch(name):
        candidates.append(Path(_cached(*hosted.groups()) or ""))
    return next((path for path in candidates if path.is_file()), None)


def is_hub_name(name: str) -> bool:
    pattern = _HUB_FILE if name.lower().endswith(".gguf") else _HUB_REPOSITORY
    return bool(pattern.fullmatch(name))


def embedded_models(settings: Settings) -> list[str]:
    local = [endpoint for endpoint in map(settings.endpoint, ROLES) if not endpoint.base_url]
    return list(dict.fromkeys(endpoint.model or EMBEDDED_MODEL for endpoint in local))


def is_downloaded(encoder: str) -> bool:
    names = (encoder, f"sentence-transformers/{encoder}")
    return Path(encoder).is_dir() or any(
        _cached(name, weights)
        for name in filter(_HUB_REPOSITORY.fullmatch, names)
        for weights in ("model.safetensors", "pytorch_model.bin")
    )


def needs_download(settings: Settings) -> bool:
    encoders = (READING_MODEL, PAIR_MODEL, MEANING_MODEL, RELEVANCE_MODEL, settings.embedding_model)
    chat = (cached_chat_model_file(name, settings) for name in embedded_models(settings))
    return not (all(map(is_downloaded, encoders)) and all(chat))


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Say which model could not be had; the hub's client has many errors of its own."""
    try:
        yield
    except MosaicError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise SettingsError(
            f"The model {name} cannot be loaded. Check its name, and that this machine can reach "
            f"huggingface.co for the first download. ({reason})"
        ) from error


def _converted_path(name: str, settings: Settings) -> Path:
    return settings.cache / f"{name.replace('/', '--')}.{_quantization(name, settings)}.gguf"


def _quantization(name: str, settings: Settings) -> str:
    return settings.quantization or ("Q8_0" if "smollm2" in name.lower() else "Q4_0")


def _cached(repository: str, file: str) -> str | None:
    with fetching(repository):
        found = try_to_load_from_cache(repository, file, revision=revision_of(repository))
    return found if isinstance(found, str) else None


def _download(repository: str, file: str) -> Path:
    with fetching(repository):
        found = _cached(repository, file)
        return Path(found or hf_hub_download(repository, file, revision=revision_of(repository)))


def _download_and_convert(name: str, settings: Settings) -> Path:
    from mosaic.models.embedded import convert

    target = _converted_path(name, settings)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            log.info("Preparing %s. This happens once.", name)
            convert.convert(name, partial(_download, name), target, _quantization(name, settings))
    return target
