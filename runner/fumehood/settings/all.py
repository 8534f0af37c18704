"""All the settings: the runner's own, and each feature's."""

from pathlib import Path

from fumehood.bridges.settings import BridgeSettings
from fumehood.egress.settings import EgressSettings
from fumehood.guard.settings import GuardSettings
from fumehood.image.settings import ImageSettings
from fumehood.settings import values
from fumehood.settings.declare import Setting, one_of, several, single, switch, turned_off, turned_on

# In the image only with the grant that needs them.
_GRANT_ROLES = {"host-engine": "docker-cli", "containers": "containers"}


def _lower(new: float, current: float) -> bool:
    """Zero stands for the engine-dependent default, which a plan never exceeds on a project's word alone."""
    return new > 0 and (new <= current or current == 0)


def _limit(amount: float) -> str:
    return values.show_size(amount) if amount else "auto"


class Settings(GuardSettings, EgressSettings, BridgeSettings, ImageSettings):
    # What the sandbox sees
    directory: Setting[Path | None] = single(
        values.path, None, "DIR", "The project; by default, this folder", flag="-C"
    )
    ro = switch("Mount the project read-only", widens=False, tightens=turned_on)
    mount = several(values.mount, "PATH[:TARGET][:ro|:rw]", "Show another host path, read-only unless `:rw`")
    env = several(values.variable, "NAME[=VALUE]", "Pass a variable; without a value, the host's")
    shared_cache = switch("Share package caches with other projects that set this", tightens=turned_off)
    allow_pkg = switch("Let the agent run `sudo apt-get install NAME...`", tightens=turned_off)

    # Claude Code
    auto = switch("Start Claude Code in its auto permission mode", tightens=turned_off)
    claude_arg = several(values.text, "ARG", "Give Claude Code this argument at every launch")
    login = single(values.name, "default", "NAME", "Keep a separate login under this name")
    host_config: Setting[Path | None] = single(
        values.path, None, "DIR", "Import your set-up from here, not from `$CLAUDE_CONFIG_DIR` or `~/.claude`"
    )
    no_import = switch("Import neither your Claude Code set-up nor its history", widens=False, tightens=turned_on)
    reset_config = switch("Return the sandbox's Claude Code set-up to the host's; history stays")
    share_config = single(values.name, "", "NAME", "Share Claude Code's config with projects given the same name")
    no_git_config = switch("Do not pass your git identity and preferences", widens=False, tightens=turned_on)

    # Limits
    memory = single(values.size, 0, "SIZE", "Memory; by default 80% of the engine's", tightens=_lower, show=_limit)
    cpus = single(
        values.cpus,
        0.0,
        "N",
        "CPUs; by default all, less one if there are over four",
        tightens=_lower,
        show=lambda count: f"{count:g}" if count else "auto",
    )
    pids = single(values.processes, 8192, "N", "Processes and threads", tightens=_lower)
    tmp_size = single(values.size, 4 << 30, "SIZE", "Size of /tmp", tightens=_lower, show=values.show_size)
    idle_timeout = single(
        values.seconds,
        300.0,
        "SECONDS",
        "Stop the sandbox this long after its last session; 0 means never",
        tightens=_lower,
        show="{:g}".format,
    )

    # Engine and launch
    engine = single(one_of("auto", "podman", "docker"), "auto", "podman|docker", "By default podman, then docker")
    engine_arg = several(values.text, "ARG", "Add an argument to the engine's `run`; this can undo any protection")
    keep_container = switch("Keep the stopped container, for a post-mortem")
    allow_root = switch("Run even as root")
    dry_run = switch("Print the plan and start nothing", widens=False)
    yes = switch("Answer yes to confirmations, except trust")

    @property
    def toolchains(self) -> tuple[str, ...]:
        return (*super().toolchains, *(role for grant, role in _GRANT_ROLES.items() if self.values.get(grant)))
