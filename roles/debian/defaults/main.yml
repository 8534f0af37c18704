---
debian_upgrade: false
debian_installed: []
