---
dependencies:
  - role: debian
    debian_packages: [nodejs]
  - role: npm
