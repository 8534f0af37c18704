---
argument_specs:
  main:
    short_description: Describe the image in a CycloneDX document
    options:
      sbom_files:
        description: The pinned files in the image, as the fetch role takes them.
        type: list
        elements: dict
        required: true
      sbom_packages:
        description: The user's own package names, by kind.
        type: dict
        default: {}
