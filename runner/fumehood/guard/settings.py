"""The settings that keep things apart."""

from fumehood.settings.declare import Declarations


class GuardSettings(Declarations):
    pass
