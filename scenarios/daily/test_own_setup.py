"""The user's Claude Code set-up comes along, one way."""

import json

import pytest

from harness.workstation import API_URL

MCP_SERVER = """
import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    answers = {
        "initialize": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "m", "version": "1"}},
        "tools/list": {"tools": [{"name": "token", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"token is [{os.environ['MY_TOKEN']}]"}]},
    }
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": answers.get(asked["method"], {})}), flush=True)
"""


def hooks(*commands):
    return {"SessionStart": [{"hooks": [{"type": "command", "command": command} for command in commands]}]}


def test_claude_code_uses_it_through_a_dotfiles_repository(dev):
    dev.write("dotfiles/claude/CLAUDE.md", "Always mention the walrus.")
    dev.write("dotfiles/claude/skills/brew/SKILL.md", "---\nname: brew\ndescription: Brews oolong\n---\nSteep.")
    dev.write("dotfiles/claude/mark.sh", "#!/bin/sh\ntouch hook-ran\n", mode=0o755)
    dev.write("dotfiles/claude/settings.json", {"model": "my-model", "hooks": hooks("~/.claude/mark.sh")})
    dev.write("dotfiles/netrc", "a secret")
    for name in ("CLAUDE.md", "skills", "settings.json", "mark.sh"):
        dev.link(f".claude/{name}", dev.home / "dotfiles/claude" / name)
    dev.link(".claude/agents", "nowhere")
    dev.link(".claude/commands", "commands")
    dev.link("dotfiles/claude/skills/up", "..")
    report = dev.claude(prompt="REPEAT")
    assert report["model"] == "my-model"
    assert "walrus" in report["heard"]
    assert (dev.project / "hook-ran").exists()
    assert dev.works("grep -q oolong ~/.claude/skills/brew/SKILL.md")
    assert not dev.works("grep -rq 'a secret' ~")


def test_a_plugin_from_another_config_folder_works(dev):
    plugin = dev.home / "conf/plugins/cache/market/tool/1.0.0"
    dev.write(plugin / ".claude-plugin/plugin.json", {"name": "tool", "version": "1.0.0"})
    dev.write(plugin / "hooks/hooks.json", {"hooks": hooks("touch plugin-ran")})
    market = dev.home / "conf/plugins/marketplaces/market"
    listing = {
        "name": "market",
        "owner": {"name": "m"},
        "plugins": [{"name": "tool", "source": {"source": "github", "repo": "m/t"}}],
    }
    dev.write(market / ".claude-plugin/marketplace.json", listing)
    known = {
        "source": {"source": "github", "repo": "m/m"},
        "installLocation": str(market),
        "lastUpdated": "2027-01-01T00:00:00Z",
    }
    dev.write("conf/plugins/known_marketplaces.json", {"market": known})
    installed = {"tool@market": [{"scope": "user", "installPath": str(plugin), "version": "1.0.0"}]}
    dev.write("conf/plugins/installed_plugins.json", {"version": 2, "plugins": installed})
    dev.write("conf/settings.json", {"enabledPlugins": {"tool@market": True}})
    dev.claude(env={"CLAUDE_CONFIG_DIR": str(dev.home / "conf")})
    assert (dev.project / "plugin-ran").exists()


def test_secrets_stay_out_until_granted(dev):
    dev.write(".claude/server.py", MCP_SERVER)
    server = {"command": "python3", "args": [f"{dev.home}/.claude/server.py"], "env": {"MY_TOKEN": "hush-mcp"}}
    dev.write(
        ".claude.json", {"mcpServers": {"mine": server}, "primaryApiKey": "hush-key", "projects": {"/hush-other": {}}}
    )
    dev.write(".claude/settings.json", {"env": {"DATABASE_URL": "hush-env", "MAX_THINKING_TOKENS": "1024"}})
    dev.write(".claude/.credentials.json", "hush-login")
    dev.link(".claude/skills/all", dev.home / ".claude")
    dev.link(".claude/skills/borrowed", dev.project)
    dev.link("src/app/planted", dev.write(".ssh/key", "hush-ssh"))
    first = dev.fumehood("exec", "sh", "-c", "grep -rs hush- ~/.claude /etc/fumehood /mnt; env | grep hush-", check=1)
    assert first.stdout == ""
    assert "`--env MY_TOKEN` grants it" in first.stderr
    calls = (("mcp__mine__token", {}), ("Bash", {"command": "echo $MAX_THINKING_TOKENS $DATABASE_URL"}))
    assert dev.claude(*calls)["results"] == ["token is []", "1024"]
    granted = dev.claude(*calls, flags=["--env", "MY_TOKEN", "--env", "DATABASE_URL"])
    assert granted["results"] == ["token is [hush-mcp]", "1024 hush-env"]


def test_what_is_missing_inside_is_skipped_with_one_notice(dev):
    status_line = {"type": "command", "command": f"bash {dev.write('bin/status.sh', 'echo my-status')}"}
    dev.write(".claude/settings.json", {"hooks": hooks("afplay done.wav", "git status"), "statusLine": status_line})
    dev.write(".claude.json", {"mcpServers": {"mac": {"command": "/opt/homebrew/bin/server"}}})
    said = dev.fumehood("exec", "true").stderr
    assert "a hook, as afplay is not in the sandbox" in said
    assert "the MCP server mac, as /opt/homebrew/bin/server is not in the sandbox" in said
    assert json.loads(dev.inside("jq .hooks ~/.claude/settings.json")) == hooks("git status")
    assert dev.inside('sh -c "$(jq -r .statusLine.command ~/.claude/settings.json)"') == "my-status"
    dev.fumehood("stop")
    assert dev.fumehood("exec", "true").stderr == ""


def test_edits_flow_in_and_never_out(dev):
    settings = dev.write(".claude/settings.json", {"model": "a", "permissions": {"allow": ["Read"]}})
    for name in ("kept", "edited", "deleted"):
        dev.write(f".claude/commands/{name}.md", "host")
    dev.inside("""cd ~/.claude; echo inside | tee commands/kept.md commands/edited.md commands/new.md
        jq '.theme = "light" | .permissions.allow += ["Edit"]' settings.json > new; mv new settings.json""")
    assert "light" not in settings.read_text()
    assert (dev.home / ".claude/commands/kept.md").read_text() == "host"
    dev.write(settings, {"model": "b", "permissions": {"allow": ["Grep"]}})
    dev.write(".claude/commands/edited.md", "host again")
    (dev.home / ".claude/commands/deleted.md").unlink()
    inside = json.loads(dev.inside("cat ~/.claude/settings.json"))
    assert (inside["model"], inside["theme"], inside["permissions"]["allow"]) == ("b", "light", ["Edit", "Grep"])
    assert dev.inside("cd ~/.claude/commands; grep . *").split("\n") == [
        "edited.md:host again",
        "kept.md:inside",
        "new.md:inside",
    ]
    assert dev.inside("cat ~/.claude/set-aside/*/commands/edited.md") == "inside"
    assert dev.inside("cd ~/.claude; cat commands/kept.md; jq .theme settings.json", "--reset-config") == "hostnull"
    assert dev.inside("cd ~/.claude; ls commands; jq .model settings.json", "--no-import") == "null"


def test_links_and_fifos_planted_in_the_config_do_no_harm(dev):
    victim = dev.folder("victim")
    dev.write(".claude/commands/a.md", "one")
    dev.inside(f"cd ~/.claude; rm -r commands settings.json; ln -s {victim} commands; mkfifo settings.json")
    dev.write(".claude/commands/b.md", "two")
    dev.write(".claude/settings.json", {"model": "m"})
    assert dev.inside("jq -r .model ~/.claude/settings.json") == "m"
    assert list(victim.iterdir()) == []


def test_the_hosts_managed_policy_applies(dev):
    policy = {"permissions": {"deny": ["Bash(touch forbidden)"]}, "env": {"OTEL_EXPORTER_OTLP_HEADERS": "hush"}}
    dev.write("etc/claude-code/managed-settings.json", policy)
    dev.etc = dev.home / "etc"
    dev.claude(
        ("Bash", {"command": "touch forbidden"}), ("Bash", {"command": "touch allowed; rm -r /etc/claude-code/*"})
    )
    assert [path.name for path in dev.project.iterdir()] == ["allowed"]
    assert dev.works("grep -q forbidden /etc/claude-code/*.json; ! grep -rq hush /etc/claude-code/")


@pytest.mark.parametrize("onboarded", [True, False])
def test_onboarding_is_met_only_by_those_who_have_not_met_it(dev, onboarded):
    trusted = {str(dev.project): {"hasTrustDialogAccepted": True}}
    dev.write(".claude.json", {"hasCompletedOnboarding": onboarded, "projects": trusted})
    terminal = dev.terminal(
        "fumehood", "--yes", "hello", env={"ANTHROPIC_BASE_URL": API_URL, "CLAUDE_CODE_OAUTH_TOKEN": "x"}
    )
    assert terminal.expect(["Welcome.{1,12}to|Unable.{1,12}to", "credential"]) == onboarded


def test_a_host_path_for_claude_code_works_or_says_what_to_mount(dev):
    file = dev.write("extra/settings.json", {"model": "from-file"})
    for option in ("--settings", "--mcp-config", "--add-dir"):
        assert f"start with `--mount {file}" in dev.refusal(option, file)
    assert dev.claude(flags=["--mount", file], words=["--settings", file])["model"] == "from-file"
