---
- name: Install your Debian packages
  ansible.builtin.include_role:
    name: debian
  vars:
    debian_packages: "{{ extras_packages.apt }}"
  when: extras_packages.apt is defined

- name: Install your pins
  ansible.builtin.include_role:
    name: pinned
  vars:
    pinned_name: user-{{ item }}
    pinned_commands: "{{ {item: '.command'} }}"
  loop: "{{ extras_pins }}"

- name: Install your npm, pip and cargo packages
  ansible.builtin.command:
    argv: "{{ extras_installers[item] + ['--'] + extras_packages[item] }}"
    expand_argument_vars: false
  loop: "{{ extras_installers | select('in', extras_packages) }}"
  changed_when: true
