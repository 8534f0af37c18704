---
- name: Install the init, the firewall and the link's programs
  ansible.builtin.copy:
    src: inside/
    dest: /usr/libexec/fumehood/
    mode: "0755"
    directory_mode: "0755"

- name: Add the link's account, and make room for the files that the host provides
  ansible.builtin.command:
    cmd: /usr/libexec/fumehood/install
    creates: /usr/libexec/fumehood/__pycache__
