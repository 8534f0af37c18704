---
argument_specs:
  main:
    short_description: Install the tools that every image has
    options: {}
