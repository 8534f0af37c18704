---
dependencies:
  - role: pinned
    pinned_name: node24
    pinned_commands: {node: bin/node}
  - role: npm
