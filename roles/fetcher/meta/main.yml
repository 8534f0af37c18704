---
dependencies:
  - role: debian
    debian_packages: [ca-certificates, curl, isal, npm, python3, python3-installer, python3-pip, xz-utils, zstd]
