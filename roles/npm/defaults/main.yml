---
npm_ignore_scripts: true
npm_min_release_age: 7
