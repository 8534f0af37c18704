---
argument_specs:
  main:
    short_description: Install Node.js 24, with npm
    options: {}
