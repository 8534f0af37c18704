"""Turns what is installed into a CycloneDX document."""

import re
import uuid
from collections.abc import Callable, Iterator
from typing import Any


def _components(debian: list[str], files: list[dict[str, str]], packages: dict[str, list[str]]) -> Iterator[Any]:
    from cyclonedx.model import HashAlgorithm, HashType
    from cyclonedx.model.component import Component
    from packageurl import PackageURL

    def component(kind: str, name: str, version: str, sha256: str = "", **qualifiers: str) -> Any:
        namespace, _, short = name.rpartition("/")
        purl = PackageURL(kind, "debian" if kind == "deb" else namespace, short, version, qualifiers)
        hashes = [HashType(alg=HashAlgorithm.SHA_256, content=sha256)] if sha256 else []
        return Component(name=name, version=version or None, purl=purl, bom_ref=str(purl), hashes=hashes)

    for status, name, version, arch in map(str.split, debian):
        if status == "installed":
            yield component("deb", name, version, arch=arch, distro="debian-13")
    for file in files:
        kind = {"conda-forge": "conda", "url": "generic"}.get(file["registry"], file["registry"])
        yield component(kind, file["pin" if kind == "generic" else "package"], file["version"], file["sha256"])
    for kind, purl_type in (("npm", "npm"), ("pip", "pypi"), ("cargo", "cargo")):
        for text in packages.get(kind, ()):
            name = re.split(r"(?<=.)[@\[=<>~!]", text)[0]
            exact = re.search(r"(?:@|==)(\d+\.\d+\.\d+)$", text)
            yield component(purl_type, name, exact[1] if exact else "")


def cyclonedx(debian: list[str], files: list[dict[str, str]], packages: dict[str, list[str]]) -> str:
    from cyclonedx.model.bom import Bom
    from cyclonedx.model.component import Component, ComponentType
    from cyclonedx.output.json import JsonV1Dot6

    components = {str(item.purl): item for item in _components(debian, files, packages)}
    # The same contents give the same document.
    bom = Bom(components=components.values(), serial_number=uuid.uuid5(uuid.NAMESPACE_URL, " ".join(components)))
    bom.metadata.timestamp = None
    bom.metadata.component = Component(name="fumehood", type=ComponentType.CONTAINER, bom_ref="fumehood")
    bom.register_dependency(bom.metadata.component, bom.components)
    return JsonV1Dot6(bom).output_as_string()


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"cyclonedx": cyclonedx}
