---
extras_cargo_mirror: ['--config=source.crates-io.replace-with="mirror"']
extras_cargo: [env, CARGO_HOME=/var/tmp/cargo, CARGO_TARGET_DIR=/var/tmp/target, cargo, install, --locked, --no-track]
extras_installers:
  npm: [npm, install, --global, --prefix=/usr/local, --cache=/var/tmp/npm, --no-audit, --no-fund]
  pip: [pip, install, --break-system-packages, --ignore-installed, --no-cache-dir, --root-user-action=ignore]
  cargo: >-
    {{ extras_cargo + ['--root=/usr/local']
       + (extras_cargo_mirror if lookup('env', 'CARGO_REGISTRIES_MIRROR_INDEX') else []) }}
