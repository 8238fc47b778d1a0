"""For an app's own tests: MOSAIC with no network and no weights."""

from mosaic.testing.offline import offline
from mosaic.testing.scripted import ANALYSIS, ScriptedChatModel

__all__ = ["ANALYSIS", "ScriptedChatModel", "offline"]
