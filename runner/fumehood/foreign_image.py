"""An image that the user names with --image: fetches it, or says what it lacks."""

from fumehood import inside, messages
from fumehood.engine import Engine, last_words
from fumehood.errors import NotStartedError, UsageError

_NEEDS = (
    *(f"{inside.PROGRAMS}/{name}" for name in ("init", "firewall", "login", "settle", "sshd_config")),
    *(
        "/usr/sbin/sshd",
        "/usr/sbin/nft",
        "/usr/bin/ssh-keygen",
        "/usr/bin/setpriv",
        "/usr/bin/tini",
        "/usr/bin/python3",
    ),
)
_CHECK = f"""
for path; do [ -e "$path" ] || echo "$path"; done
grep -q '^{inside.LINK_ACCOUNT}:' /etc/passwd || echo "the account {inside.LINK_ACCOUNT}"
"""


def make_usable(engine: Engine, image: str, failure: NotStartedError) -> None:
    if not engine.has_image(image):
        messages.say(f"pulling {image}")
        if (pulled := engine.run("pull", "--", image, check=False)).returncode:
            raise UsageError(f"there is no image {image}: {last_words(pulled.stderr)}", "check --image") from failure
        return
    options = ("--rm", "--network=none", "--cap-drop=ALL", "--entrypoint=/bin/sh")
    checked = engine.run("run", *options, image, "-c", _CHECK, "sh", *_NEEDS, check=False, timeout=60)
    if lacking := ["/bin/sh"] if checked.returncode else checked.stdout.splitlines():
        hint = "build it FROM an image that `fumehood build` made"
        raise UsageError(f"the image {image} lacks {', '.join(lacking)}", hint) from failure
