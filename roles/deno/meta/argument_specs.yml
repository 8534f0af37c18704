---
argument_specs:
  main:
    short_description: Install Deno
    options: {}
