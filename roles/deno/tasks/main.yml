---
- name: Put what deno installs on PATH
  ansible.builtin.blockinfile:
    path: /etc/fumehood/env.d/deno.sh
    create: true
    mode: "0644"
    block: |
      export PATH="$HOME/.deno/bin:$PATH"
      export DENO_NO_UPDATE_CHECK=1
