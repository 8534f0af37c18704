---
argument_specs:
  main:
    short_description: Install Debian's Node.js, with npm
    options: {}
