"""Makes the stages that are missing. Pins are fetched meanwhile, in a container of their own."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import takewhile
from typing import Any

from fumehood.context import Context
from fumehood.engine import LABEL
from fumehood.image.base import make_base
from fumehood.image.containers import CACHE, UNPACKED, build_container, make_volume
from fumehood.image.log import Log
from fumehood.image.pins import CONDA_CLIENT, File, files_of, load_pins
from fumehood.image.playbook import play, role_task
from fumehood.image.spec import Recipe
from fumehood.image.stages import Stage, fetcher_stages, pin_names
from fumehood.messages import say


class Builder:
    def __init__(self, context: Context, recipe: Recipe, on_made: Callable[[str], None]) -> None:
        self.context = context
        self.recipe = recipe
        self.on_made = on_made
        self.log = Log(context.dirs)
        self.folder = f"{UNPACKED}/{os.urandom(6).hex()}"
        self._base_lock = threading.Lock()
        make_volume(context)

    def build(self, stages: Sequence[Stage]) -> None:
        files = [file for stage in stages[self._first_missing(stages) :] for file in stage.files]
        with ExitStack() as stack, ThreadPoolExecutor(1) as pool:
            fetched = pool.submit(lambda: self.fetch(stack.enter_context(self.fetcher()), files) if files else None)
            self._make_missing(stages, fetched.result)

    @contextmanager
    def fetcher(self) -> Iterator[str]:
        """A container with the registries' clients. What it unpacks is there for as long as it runs."""
        stages = fetcher_stages(self.recipe, self.context.engine.arch)
        self._make_missing(stages, lambda: None)
        with build_container(self.context, stages[-1].ref, writes=self.folder) as container:
            yield container

    def fetch_variables(self, files: Sequence[File], wanted: Sequence[File] = ()) -> dict[str, Any]:
        clients = [CONDA_CLIENT] if any(file.registry == "conda-forge" for file in (*files, *wanted)) else []
        lists = {"files": files, "wanted": wanted, "clients": files_of(load_pins(), clients, self.context.engine.arch)}
        records = {f"fetch_{name}": [file._asdict() for file in items] for name, items in lists.items()}
        return {**records, "fetch_cache": CACHE, "fetch_folder": self.folder}

    def fetch(self, fetcher: str, files: Sequence[File]) -> None:
        play(self.context, self.log, "fetch", fetcher, [role_task("fetch")], **self.fetch_variables(files))

    def resolve(self, fetcher: str, wanted: Sequence[File]) -> tuple[list[File], Mapping[str, str]]:
        """The files that the registries offer, with their hashes, and why each missing pin is missing."""
        role = role_task("fetch", "resolve")
        answer = play(self.context, self.log, "resolve", fetcher, [role], **self.fetch_variables((), wanted))
        return [File(**file) for file in answer["found"]], answer["missing"]

    def _first_missing(self, stages: Sequence[Stage]) -> int:
        present = (count for count in range(len(stages), 0, -1) if self.context.engine.has_image(stages[count - 1].ref))
        return next(present, 0)

    def _make_missing(self, stages: Sequence[Stage], await_files: Callable[[], object]) -> None:
        for number in range(self._first_missing(stages), len(stages)):
            stage = stages[number]
            with self._base_lock if number == 0 else nullcontext():  # Both threads may want the same base.
                if number == 0 and self.context.engine.has_image(stage.ref):
                    continue
                say(f"[{self.log.seconds:3.0f} s] building the {stage.name} stage ({stage.arch})")
                if number == 0:
                    make_base(self.context, self.recipe.base, stage, self.log)
                else:
                    self._apply(stage, stages[number - 1], await_files)
                self.log.write(stage.name, f"made {stage.ref}")
                self.on_made(stage.ref)

    def _apply(self, stage: Stage, below: Stage, await_files: Callable[[], object]) -> None:
        apt = [role_task("debian", debian_packages=stage.packages)] if stage.packages else []
        roles = [role_task(role) for role in stage.roles]
        variables = {"fetch_folder": self.folder, **stage.variables}
        with build_container(self.context, below.ref) as container:
            # Whatever comes before the first pin need not wait for the fetch.
            early = len(list(takewhile(lambda role: role != "extras" and not pin_names([role]), stage.roles)))
            if stage.files and (apt or early):
                play(self.context, self.log, stage.name, container, [*apt, *roles[:early]], **variables)
                apt, roles, variables = [], roles[early:], {**variables, "debian_installed": stage.packages}
            if stage.files:
                await_files()
            play(self.context, self.log, stage.name, container, [*apt, *roles], **variables)
            self._commit(stage, container)

    def _commit(self, stage: Stage, container: str) -> None:
        self.log.write(stage.name, "TASK Commit the layer")
        changes = ['--change=CMD ["bash"]', f"--change=LABEL {LABEL}.inputs={stage.ref.rpartition(':')[2]}"]
        done = self.context.engine.run("commit", "--pause=false", *changes, container, stage.ref, check=False)
        self.log.judge(stage.name, "Commit the layer", done)
