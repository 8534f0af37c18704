---
argument_specs:
  main:
    short_description: Install npm, hardened against install scripts and brand-new releases
    options:
      npm_ignore_scripts:
        description: Do not run the scripts that packages ask to run when they are installed.
        type: bool
        default: true
      npm_min_release_age:
        description: Take only versions that were published at least this many days ago.
        type: int
        default: 7
