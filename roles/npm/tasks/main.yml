---
# npm reads this file last, so a flag, a variable and any .npmrc all override it.
- name: Harden npm, and let it install under the home folder
  ansible.builtin.blockinfile:
    path: /opt/fumehood/npm/npmrc
    create: true
    mode: "0644"
    block: |
      ignore-scripts={{ npm_ignore_scripts | lower }}
      min-release-age={{ npm_min_release_age }}
      prefix=~/.local
      update-notifier=false
