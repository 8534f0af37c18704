"""The settings that decide where a sandbox can connect."""

from fumehood.settings import values
from fumehood.settings.declare import Declarations, one_of, several, single, switch, turned_off

# Narrowest first.
NETWORKS = ("internet", "lan", "host")


class EgressSettings(Declarations):
    network = single(
        one_of(*NETWORKS),
        "internet",
        "|".join(NETWORKS),
        "`internet` rejects the host and private networks; `lan` rejects nothing; `host` is the host's own network",
        tightens=lambda new, current: NETWORKS.index(new) <= NETWORKS.index(current),
    )
    allow = several(values.destination, "HOST[:PORT]", "Open one machine on the LAN", commas=True)
    allow_lan = switch("The same as `--network lan`", tightens=turned_off)
