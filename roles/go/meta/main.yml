---
dependencies:
  - role: debian
    debian_packages: [golang-go]
