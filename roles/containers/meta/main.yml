---
dependencies:
  - role: docker_cli
  - role: debian
    debian_packages: [aardvark-dns, catatonit, crun, netavark, passt, podman]
