"""Settings. Flags override `FIREDAMP_*` variables, which override `firedamp.toml`."""

from firedamp.settings.loading import load_settings
from firedamp.settings.model import Settings

__all__ = ["Settings", "load_settings"]
