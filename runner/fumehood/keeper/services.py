"""Which services a plan calls for."""

from fumehood.keeper.ports import Forward
from fumehood.keeper.service import Running, Service


def services_for(running: Running) -> list[Service]:
    services: list[Service] = [Forward(running.link, place) for place in running.plan.forwarded]
    if running.plan.allow_pkg:
        from fumehood.keeper.packages import Packages

        services.append(Packages(running))
    return services + [service for part in running.plan.parts for service in part.services(running)]
