---
dependencies:
  - role: debian
    debian_packages:
      # What the sandbox itself runs on
      - libcap2-bin
      - nftables
      - openssh-server
      - python3
      - tini
      - util-linux
      # Source code
      - fd-find
      - gh
      - git
      - git-lfs
      - openssh-client
      - patch
      - ripgrep
      # Building
      - cmake
      - g++
      - gcc
      - libc6-dev
      - make
      - pkg-config
      - python-is-python3
      - python3-pip
      - python3-venv
      # The network
      - bind9-host
      - ca-certificates
      - curl
      - iproute2
      - iputils-ping
      - netbase
      - netcat-openbsd
      # The shell
      - file
      - gpg
      - jq
      - less
      - nano
      - ncurses-term
      - procps
      - tzdata
      - unzip
      - vim-tiny
      - xz-utils
