---
argument_specs:
  main:
    short_description: Install docker's client, with compose and buildx, and no engine
    options: {}
