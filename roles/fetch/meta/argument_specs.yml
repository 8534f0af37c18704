---
argument_specs:
  main:
    short_description: Download, verify and unpack pins, for all the other roles
    options:
      fetch_files:
        description: The files of the pins, each with its pin, registry, package, version, build, arch and sha256.
        type: list
        elements: dict
        required: true
      fetch_clients:
        description: Likewise for the clients that are themselves pinned, on the builder's own architecture.
        type: list
        elements: dict
        default: []
      fetch_cache:
        description: Where downloads are kept, named by their hash.
        type: path
        required: true
      fetch_folder:
        description: Where each pin is unpacked, under its name.
        type: path
        required: true
