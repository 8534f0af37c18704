---
- name: List Debian's packages
  ansible.builtin.command:
    argv: [dpkg-query, --show, "--showformat=${db:Status-Status} ${Package} ${Version} ${Architecture}\n"]
    expand_argument_vars: false
  register: sbom_debian
  changed_when: false

- name: Write the software bill of materials
  ansible.builtin.copy:
    content: "{{ sbom_debian.stdout_lines | cyclonedx(sbom_files, sbom_packages) }}"
    dest: /etc/fumehood/sbom.cdx.json
    mode: "0644"
