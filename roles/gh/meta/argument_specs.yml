---
argument_specs:
  main:
    short_description: Install a newer GitHub CLI than Debian's
    options: {}
