"""The commands that the manual shows do work."""

import re

from harness import lab
from harness.stress import processes_of
from harness.workstation import API_URL, FAKE_KEY


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (lab.CHECKOUT / "docs" / page).read_text(), re.S)
    assert found
    return found


def test_the_examples_run(dev):
    dev.git_project()
    dev.env |= {"ANTHROPIC_BASE_URL": API_URL, "ANTHROPIC_API_KEY": FAKE_KEY}
    for example in examples("usage.md", "sh") + examples("troubleshooting.md", "sh"):
        dev.sh(example)
    for example in examples("usage.md", "python"):
        assert "On branch main" in dev.run("python", "-c", example).stdout


def test_the_other_pages_examples_run(dev):
    """Claude Code only prints its version, and nothing is built."""
    dev.git_project()
    pass_ = dev.write("bin/pass", "#!/bin/sh\necho fake\n", 0o755)
    dev.env |= {"FUMEHOOD_CLAUDE_ARG": "--version", "GH_TOKEN": "fake", "NPM_TOKEN": "fake"}
    dev.env["PATH"] = f"{pass_.parent}:{lab.PATH}"
    dev.inside("echo {} >.mcp.json")
    for example in examples("network.md", "sh") + examples("guard.md", "sh"):
        dev.sh(example)
    for example in examples("image.md", "sh"):
        dev.sh(example, env={"FUMEHOOD_DRY_RUN": "1"})
    with lab.exclusively("the-manuals-ports"):
        launches, live = examples("bridges.md", "sh")[0].split("\n\n")
        dev.sh(f"{launches}\nfumehood stop")
        dev.session("--publish", "3000")
        dev.sh(f"{live}\nfumehood stop")


def test_the_shell_hook_warms_only_an_accepted_project(dev):
    dev.inside("true")
    dev.fumehood("stop")
    dev.fumehood("warm", check=1)
    shell = dev.terminal("bash", "--norc", cwd=dev.home)
    shell.sendline('fumehood exec -C src/app --yes true; fumehood stop --all; eval "$(fumehood warm --hook bash)"')
    shell.expect_exact("stopped the sandbox")
    shell.sendline("cd src/app")
    assert lab.wait_until(dev.status, "the sandbox is warm")[0]["sessions"] == 0
    # Or it would start another sandbox when this one is cleared away.
    lab.wait_until(lambda: not processes_of(dev, lambda words: "warm" in words), "the hook has finished")
