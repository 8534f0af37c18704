---
- name: Fetch the pinned clients
  ansible.builtin.import_tasks: main.yml

- name: Ask the registries for versions, and check each file against its publisher's digest
  pin_resolve:
    files: "{{ fetch_wanted }}"
    cache: "{{ fetch_cache }}"
    folder: "{{ fetch_folder }}"
