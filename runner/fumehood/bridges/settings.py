"""The grants that open a bridge to the host."""

from fumehood.settings.declare import Declarations


class BridgeSettings(Declarations):
    pass
