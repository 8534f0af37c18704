"""Times a build beside a plain Containerfile of the same contents. Both start from the same Debian base."""

import os
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from fumehood import store
from fumehood.image.choices import Choices
from fumehood.image.containers import VOLUME
from fumehood.image.pins import CLAUDE, for_arch, load_pins
from fumehood.image.settings import DEFAULT_TOOLCHAINS
from fumehood.image.spec import ImageSpec, host_arch
from fumehood.image.stages import debian_packages, fetcher_stages, image_stages
from harness import image_lab, lab
from harness.image_lab import output

PLAIN = "localhost/fumehood-bench:plain"


def containerfile(base: str) -> str:
    """As people write them: a step for each toolchain, and each registry's own installer."""
    pins = load_pins()

    def apt(role: str, *more: str) -> str:
        install = f"apt-get install -y --no-install-recommends {' '.join([*debian_packages([role]), *more])}"
        return f"RUN apt-get update && {install} && apt-get clean && rm -rf /var/lib/apt/lists/*"

    def venv(name: str) -> str:
        return (
            f"python3 -m venv /opt/{name} && /opt/{name}/bin/pip install --no-cache-dir {name}=={pins[name]['version']}"
        )

    claude = f"{for_arch(pins[CLAUDE]['package'], host_arch())}@{pins[CLAUDE]['version']}"
    # Debian's official images give dpkg the same settings.
    slim = r"force-unsafe-io\npath-exclude /usr/share/doc/*\npath-exclude /usr/share/locale/*\n"
    slim += r"path-exclude /usr/share/man/*\npath-include /usr/share/man/man[1-9]\n"
    lines = [
        f"FROM {base}",
        "ENV DEBIAN_FRONTEND=noninteractive PIP_CERT=/ca.pem NODE_EXTRA_CA_CERTS=/ca.pem",
        "COPY ca.pem /ca.pem",
        f"RUN printf '{slim}' >/etc/dpkg/dpkg.cfg.d/slim",
        apt("everyday", *debian_packages(["sandbox"])),
        apt("node", "npm"),
        f"RUN npm install --global npm@{pins['npm']['version']} && rm -rf /root/.npm",
        apt("python"),
        f"RUN {venv('uv')} && {venv('poetry')}",
        apt("go"),
        apt("rust"),
        f"RUN npm install --global {claude} && rm -rf /root/.npm",
    ]
    return "\n".join(lines) + "\n"


def _timed(*argv) -> float:
    start = time.monotonic()
    output(*argv)
    return time.monotonic() - start


def profile(log: Path, total: float) -> str:
    """Seconds by kind of work, along the stages that the build waits for."""
    seconds: dict[str, float] = {}
    events = re.findall(r"^ *([\d.]+) (?!fetch|resolve)\w+: (TASK .*|made .*|done)$", log.read_text(), re.MULTILINE)
    kinds = {
        "Install Debian": "apt",
        "Commit": "commit",
        "Prepare the image": "keep-id copy",
        "Remove the images": "pruning",
    }
    for (start, what), (end, _) in zip([("0", ""), *events], events, strict=False):
        kind = next((kind for words, kind in kinds.items() if words in what), "the rest")
        seconds[kind] = seconds.get(kind, 0) + float(end) - float(start)
    seconds["the rest"] += total - sum(seconds.values())
    ranked = sorted(seconds.items(), key=lambda item: -item[1])
    return ", ".join(f"{kind} {spent:.0f} s" for kind, spent in ranked if spent >= 0.5)


def compare(engine: str) -> bool:
    builder, client = image_lab.online_builder(engine), image_lab.client(engine)
    home = Path(tempfile.mkdtemp(dir=lab.ROOT, prefix="image-bench-"))
    # A name of its own for every stage, so that nothing comes from the cache.
    recipe = builder.recipe._replace(toolchains=DEFAULT_TOOLCHAINS, refreshed=home.name)
    Choices({}, {}, {}, home.name).save(builder.context.dirs._replace(data=home / ".local/share/fumehood"), home)
    base = fetcher_stages(builder.recipe, host_arch())[0].ref
    own_base = image_stages(ImageSpec.of(recipe), host_arch())[0].ref
    (home / "plain").mkdir()
    (home / "plain/Containerfile").write_text(containerfile(base))
    shutil.copy(os.environ.get("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt"), home / "plain/ca.pem")
    lab.run("chown", "-R", f"{lab.DEV.uid}:{lab.DEV.gid}", home)
    env = {"HOME": str(home), "FUMEHOOD_ENGINE": engine}
    fumehood = [*lab.as_user(online=True, env=env), lab.FUMEHOOD]
    *release, patch = load_pins()[CLAUDE]["version"].split(".")
    try:
        with lab.exclusively("images"):
            build = ["build", "--no-cache", "--network=host", f"--tag={PLAIN}", f"--file={home}/plain/Containerfile"]
            plain = _timed(*client, *build, home / "plain")
            if engine == "podman":  # Ours includes this, which otherwise delays the first launch.
                plain += _timed(*client, "run", "--rm", "--network=none", "--userns=keep-id", PLAIN, "true")
            output(*client, "tag", base, own_base)
            output(
                *client, "run", "--rm", "--network=none", f"--volume={VOLUME}:/mnt", base, "rm", "-rf", "/mnt/by-hash"
            )
            first = _timed(*fumehood, "build")
            update = _timed(*fumehood, "update", ".".join([*release, str(int(patch) - 1)]))
            nothing = statistics.median(_timed(*fumehood, "build") for _ in range(5))
        logs = sorted(home.glob(".cache/fumehood/logs/*"))
        rows = [
            (
                "first build",
                first,
                plain / first >= 2,
                f"{plain / first:.2f}x as fast (target 2x); {profile(logs[0], first)}",
            ),
            (
                "update",
                update,
                plain / update >= 10,
                f"{plain / update:.1f}x as fast (target 10x); {profile(logs[-1], update)}",
            ),
            ("nothing to do", nothing, nothing < 1, "median of 5 (target under 1 s)"),
        ]
        print(f"{engine}: a plain Containerfile takes {plain:.1f} s (load average {os.getloadavg()[1]:.1f})")
        for name, seconds, met, note in rows:
            print(f"  {name:14}{seconds:7.2f} s  {'met   ' if met else 'MISSED'}  {note}", flush=True)
        return all(met for _, _, met, _ in rows)
    finally:
        made = store.load(home / f".local/share/fumehood/images-{engine}.json").get("made", [])
        for image in (PLAIN, *reversed(made), own_base):
            lab.run(*client, "rmi", image, check=False, capture_output=True)
        shutil.rmtree(home)
