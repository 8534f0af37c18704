---
dependencies:
  - role: pinned
    pinned_name: claude-code
    pinned_commands: {claude: claude}
