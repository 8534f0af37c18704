"""Fixed places inside a sandbox. `roles/sandbox` makes them."""

from pathlib import Path

PROGRAMS = Path("/usr/libexec/fumehood")
RUNTIME = Path("/run/fumehood")
BRIEF = Path("/etc/fumehood/host")
SHORTCUT = "shortcut"  # In the brief, until the init has connected to it.
LOGIN = Path("/mnt/login")
SHARED_CACHE = Path("/mnt/cache")
LINKED_MOUNTS = Path("/mnt/host")
LINK_ACCOUNT = "fumehood-link"
LINK_UID = 64990
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
