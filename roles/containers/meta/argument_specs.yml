---
argument_specs:
  main:
    short_description: Install a rootless podman, behind docker's client
    options: {}
