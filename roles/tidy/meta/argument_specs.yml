---
argument_specs:
  main:
    short_description: Remove what a stage must not leave in its layer
    options: {}
