---
argument_specs:
  main:
    short_description: Install the registries' clients, in a container that never becomes part of the image
    options: {}
