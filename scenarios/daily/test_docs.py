"""The commands that the manual shows do work."""

import re

from harness import lab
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


def test_the_shell_hook_warms_only_an_accepted_project(dev):
    dev.inside("true")
    dev.fumehood("stop")
    dev.fumehood("warm", check=1)
    shell = dev.terminal("bash", "--norc", cwd=dev.home)
    shell.sendline('fumehood exec -C src/app --yes true; fumehood stop --all; eval "$(fumehood warm --hook bash)"')
    shell.expect_exact("stopped the sandbox")
    shell.sendline("cd src/app")
    assert lab.wait_until(dev.status, "the sandbox is warm")[0]["sessions"] == 0
