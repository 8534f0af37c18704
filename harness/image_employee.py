"""A user whose builds go through the company's proxy and mirrors."""

import subprocess

from fumehood import store
from harness import image_lab
from harness.image_company import SECRETS
from harness.image_lab import output
from harness.workstation import Workstation


class Employee(Workstation):
    def __init__(self, company, engine):
        super().__init__(engine)
        self.company, self.env = company, self.env | company.env
        company.publish_claude("9.0.0")
        if engine == "docker":  # The sealed daemon has built nothing yet.
            for ref in image_lab.plain_stages():
                if not self.has(ref):
                    self.sh(f"podman save {ref} | docker load")
            # Docker copies these into every container that it starts.
            proxies = dict.fromkeys(("httpsProxy", "ftpProxy", "allProxy"), company.env["https_proxy"])
            self.write(".docker/config.json", {"proxies": {"default": proxies}})

    def fumehood(self, *words, **options):
        done = super().fumehood(*words, **{"timeout": 600, **options})
        assert not any(secret in done.stdout + done.stderr for secret in SECRETS)
        return done

    def ask(self, *words, **options):
        return self.run(self.engine, *words, **options).stdout.strip()

    def current(self, *words, **options):
        return self.fumehood("build", "--dry-run", *words, **options).stdout.split()[1]

    def has(self, image):
        return self.run(self.engine, "image", "inspect", image, check=None).returncode == 0

    def assert_no_trace(self, image):
        """In the configuration, the history, the logs, or any layer, where a deleted file would still be."""
        told = self.ask("inspect", image) + self.ask("history", "--no-trunc", image)
        assert not any(trace in told for trace in self.company.traces)
        logs = "".join(path.read_text() for path in self.home.glob(".cache/fumehood/logs/*"))
        assert "Commit the layer" in logs and not any(secret in logs for secret in SECRETS)
        control = "fumehood-link"
        patterns = [f"--regexp={text}" for text in (*self.company.traces, control)]
        with subprocess.Popen(self.command(self.engine, "save", image), stdout=subprocess.PIPE) as saved:
            assert set(output("grep", "-aoF", *patterns, stdin=saved.stdout).split()) == {control}

    def close(self):
        self.fumehood("stop", "--all")
        for image in reversed(
            store.load(self.home / f".local/share/fumehood/images-{self.engine}.json").get("made", [])
        ):
            self.ask("rmi", image, check=None)
        super().close()
