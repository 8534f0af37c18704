"""What each toolchain must be able to do. Molecule's container and the built image face the same checks."""

import re
from typing import NamedTuple

from fumehood.image.pins import load_pins


class Tool(NamedTuple):
    toolchain: str  # Empty for what every image has.
    binary: str  # A shell word for the machine code that does the work.
    version: str  # A command that prints the version.
    pin: str  # The pin's name, or else `deb:` and the Debian package whose version it must report.
    program: str  # Prints 42.


_C = r"""printf '#include <stdio.h>\nint main(void) { printf("%%d\\n", 6 * 7); }\n' >a.c"""
_GO = r"""printf 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println(6 * 7) }\n' >a.go && go mod init a.test/a"""
_RUST = r"""cargo init -q --name a && printf 'fn main() {\n    println!("{}", 6 * 7);\n}\n' >src/main.rs"""
_PROJECT = r"""printf '[project]\nname="a"\nversion="42"\nrequires-python=">=3"\n' >pyproject.toml"""
_CMAKE = r"""printf 'cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_executable(a a.c)\n' >CMakeLists.txt"""
_GH = "gh alias set a '!echo 42' >&2 --clobber && gh a"
_NODE = ("$(command -v node)", "node --version")

TOOLS = {
    "claude": Tool("", "/usr/local/bin/claude", "claude --version", "claude-code", ""),
    "gcc": Tool("", "/usr/bin/gcc", "gcc --version", "deb:gcc-14", f"{_C} && gcc a.c && ./a.out"),
    "cmake": Tool(
        "", "/usr/bin/cmake", "cmake --version", "deb:cmake", f"{_C} && {_CMAKE} && cmake . >&2 && make >&2 && ./a"
    ),
    "git": Tool("", "/usr/bin/git", "git --version", "deb:git", "git init -qb 42 && git branch --show-current"),
    "git-lfs": Tool("", "/usr/bin/git-lfs", "git lfs version", "deb:git-lfs", ""),
    "ripgrep": Tool("", "/usr/bin/rg", "rg --version", "deb:ripgrep", "echo a42 >a && rg -o '[0-9]+' a"),
    "fd": Tool("", "/usr/local/bin/fd", "fd --version", "deb:fd-find", "touch 42 && fd 4"),
    "jq": Tool("", "/usr/bin/jq", "jq --version", "deb:jq", "jq -n '6 * 7'"),
    "python": Tool(
        "",
        "/usr/bin/python3",
        "python --version",
        "deb:python3",
        "python -m venv --without-pip v && v/bin/python -c 'print(42)' && TZ=Asia/Tokyo date | grep -q JST",
    ),
    "debian-gh": Tool("", "/usr/bin/gh", "/usr/bin/gh --version", "deb:gh", _GH),
    "node": Tool("node", *_NODE, "deb:nodejs", "node -p '6 * 7'"),
    "node24": Tool("node24", *_NODE, "node24", "node -p 'new Intl.NumberFormat().format(6 * 7)'"),
    "npm": Tool(
        "npm",
        _NODE[0],
        "npm --version",
        "npm",
        """echo '{"scripts": {"a": "echo 42"}}' >package.json && npm -s run a""",
    ),
    "uv": Tool("python", "/usr/local/bin/uv", "uv --version", "uv", "uv run --offline python -c 'print(6 * 7)'"),
    "poetry": Tool(
        "python",
        "/opt/fumehood/poetry/lib/*/site-packages/_cffi_backend*.so",
        "poetry --version",
        "poetry",
        f"{_PROJECT} && poetry run python -c 'import sys; print(42 * (sys.prefix != sys.base_prefix))'",
    ),
    "go": Tool("go", "/usr/bin/go", "go version", "deb:golang-1.24-go", f"{_GO} && go run ."),
    "rustc": Tool("rust", "/usr/bin/rustc", "rustc --version", "deb:rustc-web", f"{_RUST} && cargo run -q"),
    "cargo": Tool(
        "rust",
        "/usr/bin/cargo",
        "cargo --version",
        "deb:cargo-web",
        f"{_RUST} && cargo fmt --check && cargo clippy -q -- -D warnings && echo 42",
    ),
    "rust-analyzer": Tool(
        "rust",
        "/usr/bin/rust-analyzer",
        "rust-analyzer --version",
        "deb:rust-web-analyzer",
        "echo 'const A: u8 = 42;' | rust-analyzer parse | grep INT_NUMBER | cut -d'\"' -f2",
    ),
    "deno": Tool("deno", "/usr/local/bin/deno", "deno --version", "deno", "deno eval 'console.log(`${6 * 7}`)'"),
    "java": Tool(
        "java",
        "$JAVA_HOME/bin/java",
        "java --version",
        "deb:openjdk-21-jdk-headless",
        "echo 'class A { public static void main(String[] a) { System.out.println(6 * 7); } }' >A.java"
        " && javac A.java && java A",
    ),
    "gh": Tool("gh", "/usr/local/bin/gh", "gh --version", "gh", _GH),
    # This build prints no version, so its receipt must hold the pinned hash instead.
    "golangci-lint": Tool(
        "golangci-lint",
        "/usr/local/bin/golangci-lint",
        "",
        "golangci-lint",
        f"{_GO} && golangci-lint run >&2 && echo 'func unused() {{}}' >>a.go && ! golangci-lint run >&2 && echo 42",
    ),
}
_ELF_MACHINES = {"amd64": "x86-64", "arm64": "ARM aarch64"}


def tools_of(toolchains: list[str]) -> list[str]:
    present = {"", "npm", *toolchains} - ({"node"} if "node24" in toolchains else set())
    return [name for name, tool in TOOLS.items() if tool.toolchain in present]


def check_tool(host, name: str, arch: str) -> None:
    tool = TOOLS[name]
    assert _ELF_MACHINES[arch] in host.check_output(f"file --dereference {tool.binary}")
    if tool.pin.startswith("deb:"):
        packaged = host.check_output("dpkg-query --show --showformat='${source:Upstream-Version}' %s", tool.pin[4:])
        assert re.match(r"\d+\.\d+", packaged)[0] in host.check_output(tool.version)
    else:
        pin = load_pins()[tool.pin]
        assert pin["sha256"][arch] in host.check_output("cat /opt/fumehood/%s/.sha256", tool.pin)
        if tool.version:
            assert pin["version"] in re.findall(r"\d+(?:\.\d+)+", host.check_output(tool.version))
    if tool.program:
        assert host.check_output(f'cd "$(mktemp -d)" && {tool.program}') == "42"
