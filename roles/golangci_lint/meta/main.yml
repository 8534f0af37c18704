---
dependencies:
  - role: pinned
    pinned_name: golangci-lint
    pinned_commands: {golangci-lint: bin/golangci-lint}
  - role: go
