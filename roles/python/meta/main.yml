---
dependencies:
  - role: pinned
    pinned_name: uv
    pinned_commands: {uv: bin/uv, uvx: bin/uvx}
  - role: pinned
    pinned_name: poetry
    pinned_commands: {poetry: bin/poetry}
  - role: debian
    debian_packages: [python3-dev]
