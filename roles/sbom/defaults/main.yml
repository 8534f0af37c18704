---
sbom_packages: {}
