---
dependencies:
  - role: debian
    debian_packages: [cargo-web, rust-web-analyzer, rust-web-clippy, rust-web-src, rustc-web, rustfmt-web]
