"""Each toolchain's own client works in an allowlist, with no set-up. This needs the image that has them all."""

import json

import pytest

from harness import image_lab, lab
from harness.image_company import Company

_JAVA = """class Get { public static void main(String[] words) throws Exception {
  var request = java.net.http.HttpRequest.newBuilder(java.net.URI.create(words[0])).build();
  var client = java.net.http.HttpClient.newHttpClient();
  System.out.print(client.send(request, java.net.http.HttpResponse.BodyHandlers.ofString()).body());
}}"""


@pytest.mark.nightly
@pytest.mark.timeout(3600)
def test_every_client_reaches_its_registry(dev, world):
    toolchains = ",".join(image_lab.FULL)
    lab.image(dev.engine, f"--with={toolchains}")
    dev.env |= {"FUMEHOOD_WITH": toolchains, "FUMEHOOD_NETWORK": "allowlist", "FUMEHOOD_ALLOW": "site.test"}
    dev.write("src/app/Get.java", _JAVA)
    stock = Company(world.folder, 0)
    stock.publish_wheel("tiny")
    stock.publish_crate("tiny")
    stock.publish_npm("tiny", "1.0.0", {"index.js": b"console.log(42)"})
    stock.put("module.test/tiny/@v/list", b"v1.0.0\n")
    stock.put("module.test/tiny/@v/v1.0.0.info", b'{"Version": "v1.0.0"}')
    stock.put("module.test/tiny/@v/v1.0.0.mod", b"module module.test/tiny\n")

    # Only the index of crates says that they are at mirror.test.
    assert not dev.works("curl -sf https://mirror.test/hello")
    allowed = json.loads(dev.fumehood("net", "--allowed", "--json").stdout)
    world.name(world.public, *{place.partition(":")[0] for place in allowed})
    fetch = 'fetch("{}/hello").then(answer => answer.text()).then(console.log)'
    authority = (world.folder / "ca.pem").read_text()
    trust = f"keytool -importcert -noprompt -keystore /tmp/trust -storepass secret <<<'{authority}'"
    java = "java -Djavax.net.ssl.trustStore=/tmp/trust -Djavax.net.ssl.trustStorePassword=secret"
    for script, printed in {
        "cargo install -q tiny && tiny": "42",
        "cd /tmp && npm install --silent --no-audit tiny && node -e 'require(\"tiny\")'": "42",
        "uvx -q tiny": "42",
        "cd /tmp && GONOSUMDB=module.test go list -m -versions module.test/tiny": "module.test/tiny v1.0.0",
        f"node -e '{fetch.format('https://site.test')}'": "hello",
        f"node -e '{fetch.format('http://site.test')}'": "hello",
        f"deno eval '{fetch.format('https://site.test')}'": "hello",
        f"{trust}; {java} Get.java https://site.test/hello": "hello",
    }.items():
        assert dev.inside(script) == printed
    assert not dev.works(f"node -e '{fetch.format('https://other.test')}'")
    local = "http.createServer((_, answer) => answer.end('own')).listen(8000).unref();"
    assert dev.inside(f"node -e \"{local}\"'{fetch.format('http://localhost:8000')}'") == "own"
