---
# One task: `copy` takes over a second for each file, and this stage is rebuilt with every release.
- name: Install the init, the firewall, and the link's programs and account
  vars:
    sandbox_paths: "{{ query('ansible.builtin.fileglob', 'inside/*') }}"
    sandbox_texts: "{{ query('ansible.builtin.file', *sandbox_paths, rstrip=false) }}"
  ansible.builtin.command:
    argv:
      - python3
      - -c
      - |
        import json, os, pathlib, sys
        folder = pathlib.Path("/usr/libexec/fumehood")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in json.load(sys.stdin).items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)
        os.execl(folder / "install", "install")
    stdin: "{{ dict(sandbox_paths | map('basename') | zip(sandbox_texts)) | to_json }}"
    creates: /etc/profile.d/fumehood.sh
