---
- name: Install the pin {{ pinned_name }}
  ansible.builtin.script:
    cmd: >-
      install.sh {{ fetch_folder | quote }} {{ pinned_name | quote }}
      {{ pinned_commands.items() | flatten | map('quote') | join(' ') }}
  register: pinned_result
  changed_when: pinned_result.stdout | length > 0
