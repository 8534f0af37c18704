---
dependencies:
  - role: pinned
    pinned_name: deno
    pinned_commands: {deno: deno}
