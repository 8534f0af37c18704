---
argument_specs:
  main:
    short_description: Install Rust, with cargo, rustfmt, clippy and rust-analyzer
    options: {}
