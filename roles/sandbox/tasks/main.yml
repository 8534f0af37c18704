---
# One task: `copy` takes over a second for each file, and this stage is rebuilt with every release.
- name: Install the init, the firewall, and the link's programs and account
  vars:
    sandbox_paths: "{{ query('ansible.builtin.fileglob', 'inside/*') }}"
    sandbox_texts: "{{ query('ansible.builtin.file', *sandbox_paths, rstrip=false) }}"
    # Named by the contents, since the base may be the published image of another release.
    sandbox_receipt: /usr/libexec/fumehood/installed-{{ sandbox_texts | sort | join | hash('sha256') }}
  ansible.builtin.command:
    argv:
      - python3
      - -c
      - |
        import json, os, pathlib, shutil, sys
        folder = pathlib.Path("/usr/libexec/fumehood")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name, text in json.load(sys.stdin).items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)
        os.execl(folder / "install", "install", sys.argv[1])
      - "{{ sandbox_receipt }}"
    stdin: "{{ dict(sandbox_paths | map('basename') | zip(sandbox_texts)) | to_json }}"
    creates: "{{ sandbox_receipt }}"
