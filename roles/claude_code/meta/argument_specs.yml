---
argument_specs:
  main:
    short_description: Install Claude Code, unmodified
    options: {}
