---
dependencies:
  - role: pinned
    pinned_name: npm
    pinned_commands: {npm: bin/npm-cli.js, npx: bin/npx-cli.js}
