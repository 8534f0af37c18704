---
argument_specs:
  main:
    short_description: Install a pin that the fetch role has verified and unpacked
    options:
      pinned_name:
        description: The pin's name. It is installed as /opt/fumehood/NAME.
        type: str
        required: true
      pinned_commands:
        description: Names to put on PATH, each with its program's path inside the pin.
        type: dict
        required: true
