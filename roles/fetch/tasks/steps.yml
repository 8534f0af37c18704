---
- name: Download what the cache lacks
  pin_download:
    files: "{{ fetch_batch }}"
    cache: "{{ fetch_cache }}"
    folder: "{{ fetch_folder }}"

- name: Verify each file against its pin
  pin_verify:
    files: "{{ fetch_batch }}"
    cache: "{{ fetch_cache }}"
    folder: "{{ fetch_folder }}"

- name: Unpack the verified files
  pin_unpack:
    files: "{{ fetch_batch }}"
    cache: "{{ fetch_cache }}"
    folder: "{{ fetch_folder }}"
