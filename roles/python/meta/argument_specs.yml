---
argument_specs:
  main:
    short_description: Install uv and Poetry
    options: {}
