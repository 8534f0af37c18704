---
dependencies:
  - role: debian
    debian_packages:
      - fakeroot
      - locales
