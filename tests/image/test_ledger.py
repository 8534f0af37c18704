from subprocess import CompletedProcess
from types import SimpleNamespace

from fumehood.image.ledger import Ledger


class Store:
    """Stands in for an engine's images."""

    name = "podman"

    def __init__(self, *images):
        self.images, self.in_use = set(images), set()

    def has_image(self, ref):
        return ref in self.images

    def run(self, verb, ref, check):
        self.images -= {ref} - self.in_use
        return CompletedProcess([verb], int(ref in self.in_use))


def test_only_our_own_superseded_images_go(context_for):
    engine = Store("theirs", "base", "go-1", "go-2", "rust-1")
    context = SimpleNamespace(engine=engine, dirs=context_for().dirs)

    def built(variant, ref):
        ledger = Ledger(context)
        ledger.made(ref)
        ledger.supersede(variant, ["base", ref])

    Ledger(context).supersede("go", ["theirs"])
    built("go", "go-1")
    built("rust", "rust-1")
    engine.in_use = {"go-1"}
    built("go", "go-2")
    assert engine.images == {"theirs", "base", "go-1", "go-2", "rust-1"}
    engine.in_use = set()
    built("go", "go-2")
    assert engine.images == {"theirs", "base", "go-2", "rust-1"}
