---
argument_specs:
  main:
    short_description: Install what runs inside a sandbox
    description:
      - The init, the firewall, the link's sshd configuration, and the programs that start and end sessions.
      - Needs Debian's openssh-server, nftables, tini, util-linux and python3.
    options: {}
