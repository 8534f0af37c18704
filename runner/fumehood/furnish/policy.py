"""Claude Code's managed folder inside: the host's policy, with our own settings and a note for the agent."""

import sys

from fumehood import views
from fumehood.furnish import documents
from fumehood.furnish.files import UserFiles
from fumehood.furnish.redact import Redactor
from fumehood.plan import Plan

FOLDER = "claude-code"
_ON_HOST = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
# Its own sandbox cannot start inside ours. The name sorts last, and the last file wins.
_OURS = {f"{FOLDER}/managed-settings.d/zz-fumehood.json": documents.encode({"sandbox": {"enabled": False}})}


def policy_files(plan: Plan, files: UserFiles, redactor: Redactor) -> dict[str, bytes]:
    policy = {}
    for name, source in files.walk(_ON_HOST, FOLDER):
        policy[name] = source.read()
        if name.startswith(f"{FOLDER}/managed-") and name.endswith(".json"):
            policy[name] = documents.encode(redactor.policy(documents.parse(policy[name], source.path)))
    memory = policy.get(f"{FOLDER}/CLAUDE.md", b"") + b"\n" + views.note_for_agent(plan).encode(errors="replace")
    return policy | _OURS | {f"{FOLDER}/CLAUDE.md": memory.lstrip()}
