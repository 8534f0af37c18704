---
- name: Put what go installs on PATH
  ansible.builtin.blockinfile:
    path: /etc/fumehood/env.d/go.sh
    create: true
    mode: "0644"
    block: |
      export PATH="$HOME/go/bin:$PATH"
