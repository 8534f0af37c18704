---
- name: Put what cargo installs on PATH
  ansible.builtin.blockinfile:
    path: /etc/fumehood/env.d/rust.sh
    create: true
    mode: "0644"
    block: |
      export PATH="$HOME/.cargo/bin:$PATH"
