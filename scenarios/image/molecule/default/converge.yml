---
- name: Fetch every pin
  hosts: fetcher
  gather_facts: false
  roles: [fetch]

- name: Turn bare Debian into the whole image
  hosts: image
  gather_facts: false
  tasks:
    - name: Apply each role
      ansible.builtin.include_role:
        name: "{{ converge_role }}"
      loop: "{{ converge_roles }}"
      loop_control:
        loop_var: converge_role
