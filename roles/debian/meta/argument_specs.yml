---
argument_specs:
  main:
    short_description: Install packages from Debian's signed archive
    options:
      debian_packages:
        description: Package names, each of which must exist under exactly that name.
        type: list
        elements: str
        required: true
      debian_upgrade:
        description: Also take the updates to what is already installed.
        type: bool
        default: false
