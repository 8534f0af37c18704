---
argument_specs:
  main:
    short_description: Install the user's own packages and pins
    options:
      extras_packages:
        description: Package names by kind, which is apt, npm, pip or cargo.
        type: dict
        required: true
      extras_pins:
        description: The names of the user's own pins.
        type: list
        elements: str
        required: true
