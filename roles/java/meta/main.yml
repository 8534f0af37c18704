---
dependencies:
  - role: debian
    debian_packages: [default-jdk-headless]
