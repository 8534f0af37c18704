---
argument_specs:
  main:
    short_description: Install golangci-lint, and the Go that it needs
    options: {}
