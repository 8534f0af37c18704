"""The GitHub workflows cannot run here, so they are linted. The fetcher gets actionlint from conda-forge."""

import re

import pytest

from fumehood.image.pins import File
from harness import lab

WORKFLOWS = sorted((lab.CHECKOUT / ".github/workflows").iterdir())


@pytest.mark.timeout(600)
def test_workflows_pass_actionlint_and_pin_their_actions(builder, fetcher):
    engine = builder.context.engine
    found, missing = builder.resolve(fetcher, [File("actionlint", "conda-forge", "actionlint", "1.7.12", engine.arch)])
    assert not missing
    builder.fetch(fetcher, found)

    def lint(text):
        program = f"{builder.folder}/actionlint/bin/actionlint"
        return engine.run("exec", "--interactive", fetcher, program, "-", input=text.encode(), check=False)

    assert lint(WORKFLOWS[0].read_text().replace("runs-on", "run-on")).returncode == 1
    for workflow in WORKFLOWS:
        done = lint(workflow.read_text())
        assert done.returncode == 0, done.stdout + done.stderr
        for action in re.findall(r"uses: (\S+)", workflow.read_text()):
            assert re.fullmatch(r"\./.*|.*@[0-9a-f]{40}", action)
