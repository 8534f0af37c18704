---
# Debian 13 pairs npm with a newer proxy library, which looks for the login under other names.
- name: Let npm log in to a proxy
  ansible.builtin.lineinfile:
    path: /usr/share/nodejs/npm/node_modules/make-fetch-happen/lib/agent.js
    insertafter: 'auth: getAuth\(proxyUrl\),'
    line: "    username: proxyUrl.username, password: proxyUrl.password,"
