---
argument_specs:
  main:
    short_description: Install Go
    options: {}
