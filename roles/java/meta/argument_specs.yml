---
argument_specs:
  main:
    short_description: Install the Java Development Kit
    options: {}
