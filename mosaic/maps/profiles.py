"""The domains, and each agent's weights over them: ours, under the user's own."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mosaic.errors import InputError, SettingsError
from mosaic.settings import Domain, Maps

MAX_AGENTS = 64


@dataclass(frozen=True)
class Cast:
    domains: dict[str, Domain]
    profiles: dict[str, list[float]]
    """w of section 3.2, in the order of the domains."""

    @classmethod
    def of(cls, settings: Maps) -> "Cast":
        text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
        ours = Maps.model_validate(tomllib.loads(text))
        domains, profiles = ours.domains | settings.domains, ours.profiles | settings.profiles
        for name, weights in profiles.items():
            if unknown := weights.keys() - domains.keys():
                raise SettingsError(
                    f"Wrong setting maps.profiles.{name}: there is no domain {min(unknown)}. "
                    f"The domains are {', '.join(domains)}."
                )
        return cls(domains, {n: [w.get(d, 0) for d in domains] for n, w in profiles.items()})

    def checked(self, agents: Sequence[str]) -> list[str]:
        names = [name.strip().lower() for name in agents if name.strip()]
        if unknown := set(names) - self.profiles.keys():
            known = ", ".join(self.profiles)
            raise InputError(f"There is no profile {min(unknown)}. The profiles are {known}.")
        if not 0 < len(set(names)) == len(names) <= MAX_AGENTS:
            raise InputError(f"Name from 1 to {MAX_AGENTS} agents, each once.")
        return names
