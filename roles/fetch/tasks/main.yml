---
- name: Fetch the pinned clients, then the pins
  ansible.builtin.include_tasks: steps.yml
  loop: "{{ [fetch_clients, fetch_files] | select }}"
  loop_control:
    loop_var: fetch_batch
    label: "{{ fetch_batch | map(attribute='pin') | unique | join(', ') }}"
