---
# A stage installs the packages of all its roles in one transaction, after which this has nothing to do.
- name: Install what is lacking
  when: debian_packages is not subset(debian_installed)
  block:
    # A script, since the base has no Python for the apt module.
    - name: Install Debian packages
      ansible.builtin.script:
        cmd: install.sh {{ debian_upgrade | ternary('upgrade', 'keep') }} {{ debian_packages | map('quote') | join(' ') }}
      register: debian_result
      changed_when: "'Setting up ' in debian_result.stdout"

    - name: Remember what is installed
      ansible.builtin.set_fact:
        debian_installed: "{{ debian_installed | union(debian_packages) }}"
