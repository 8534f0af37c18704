---
- name: Tell build tools where Java is
  ansible.builtin.blockinfile:
    path: /etc/fumehood/env.d/java.sh
    create: true
    mode: "0644"
    block: |
      export JAVA_HOME=/usr/lib/jvm/default-java
