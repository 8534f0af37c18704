---
name: Prepare the runner
description: Make a hosted Ubuntu runner fit for the lab.

runs:
  using: composite
  steps:
    - name: Allow user namespaces, which rootless engines need
      shell: bash
      run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
    - name: Remove the runner's Docker, which conflicts with the distribution's
      shell: bash
      run: sudo apt-get remove --yes '?installed ?name(^(docker-ce|containerd.io|moby-))'
    - name: Make room for the images
      shell: bash
      run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
