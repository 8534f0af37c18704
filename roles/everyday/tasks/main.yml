---
- name: Give fd its usual name
  ansible.builtin.file:
    src: /usr/bin/fdfind
    dest: /usr/local/bin/fd
    state: link

- name: Let the user install programs under the home folder
  ansible.builtin.blockinfile:
    path: /etc/fumehood/env.d/everyday.sh
    create: true
    mode: "0644"
    # Debian's pip refuses even `--user` without this; the system's own packages are not writable anyway.
    block: |
      export PATH="$HOME/.local/bin:$PATH"
      export PIP_BREAK_SYSTEM_PACKAGES=1
