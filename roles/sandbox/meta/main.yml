---
dependencies:
  - role: debian
    debian_packages:
      - fakeroot
      - locales
      - python3-seccomp
