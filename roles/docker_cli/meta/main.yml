---
dependencies:
  - role: debian
    debian_packages: [docker-buildx, docker-cli, docker-compose]
