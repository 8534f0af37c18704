---
dependencies:
  - role: pinned
    pinned_name: gh
    pinned_commands: {gh: bin/gh}
