---
- name: Remove caches, host keys, setuid bits and file capabilities
  ansible.builtin.script: tidy.sh
  register: tidy_result
  changed_when: tidy_result.stdout | length > 0
