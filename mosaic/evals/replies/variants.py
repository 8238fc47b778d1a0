"""The systems that can be compared. A variant is nothing but settings of the one graph."""

from collections.abc import Iterable, Mapping
from typing import Any

from mosaic.errors import InputError
from mosaic.settings import PROFILES, ROLES, Endpoint, Role, Settings

BASELINES = ("zero-shot", "five-shot", "matched", "constant")

_ONE_MODEL = {"perception": "off", "cognition": "off", "summarize_episodes": False}
_METHODS: dict[str, dict[str, Any]] = {
    "no-perception": {"perception": "off"},
    "no-cognition": {"cognition": "off"},
    "no-memory": {"tiers": ()},
    "uniform-model": {},
    "single": {**_ONE_MODEL, "response": "single"},
    "single-reasoned": {**_ONE_MODEL, "response": "single_reasoned"},
    "flat-memory": {"flat": True},
    "embedding-only": {"similarity": "embedding"},
    "two-dimensions": {"coping_keywords": False},
    "no-reasoning": {"chain_of_thought": False},
    **{f"{tier}-only": {"tiers": (tier,)} for tier in ("perceptual", "semantic", "episodic")},
    "perspectives": {"perspectives": True},
    **{f"top-{k}": {"top_k": k} for k in (1, 5)},
    "emotion-heavy": {"weights": (0.45, 0.30, 0.25)},
    "situation-heavy": {"weights": (0.25, 0.45, 0.30)},
    "coping-heavy": {"weights": (0.25, 0.30, 0.45)},
}
_NAMES = list(_METHODS)

# What each part of the paper sets beside the full system.
STUDIES: dict[str, list[str]] = {
    "main": list(BASELINES),
    "ablations": _NAMES[: _NAMES.index("perceptual-only")],
    "tiers": ["no-memory", "perceptual-only", "semantic-only", "episodic-only"],
    "sweep": _NAMES[_NAMES.index("top-1") :],
}


def settings_of(name: str, base: Settings) -> Settings:
    """A profile's name, a variant's, or `role=model` for one role on another model (Table A1)."""
    role, _, model = name.partition("=")
    if name in PROFILES:
        return base.model_copy(update={"profile": name})
    if model and role in ROLES:
        changed = base.endpoint(role).model_copy(update={"model": model})
        return _with_roles(base, {role: changed})
    if name not in _METHODS:
        known = ", ".join([*PROFILES, *BASELINES, *_METHODS])
        raise InputError(f"There is no system {name}. Use ROLE=MODEL, or one of: {known}.")
    if name == "uniform-model":
        return _with_roles(base, dict.fromkeys(ROLES, base.endpoint("response")))
    return base.model_copy(update={"method": base.resolve_method(**_METHODS[name])})


def chosen(study: str, named: Iterable[str], base: Settings) -> list[str]:
    """The systems named, or else the configured profile and its study."""
    if study not in STUDIES:
        raise InputError(f"There is no study {study}. The studies are {', '.join(STUDIES)}.")
    return list(dict.fromkeys(named)) or [base.profile, *STUDIES[study]]


def _with_roles(base: Settings, roles: Mapping[Role, Endpoint]) -> Settings:
    return base.model_copy(update={"roles": {**base.roles, **roles}})
