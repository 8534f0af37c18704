---
extras_installers:
  npm: [npm, install, --global, --prefix=/usr/local, --cache=/var/tmp/npm, --no-audit, --no-fund]
  pip: [pip, install, --break-system-packages, --ignore-installed, --no-cache-dir, --root-user-action=ignore]
  cargo: [cargo, install, --locked, --no-track, --root=/usr/local, --target-dir=/var/tmp/target]
