---
# Publishes the image without Claude Code, whose terms forbid passing it on.
# The repository variable IMAGE names where it goes: REGISTRY/OWNER/NAME, on the registry that GitHub's token opens.
name: Release

on:
  push:
    tags: [v*]

permissions:
  contents: read
  packages: write

env:
  IMAGE: ${{ vars.IMAGE }}

jobs:
  build:
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: Build and push one architecture
        env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ github.token }}
        run: |
          : "${IMAGE:?set the repository variable IMAGE}"
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install .
          built=$("$RUNNER_TEMP/venv/bin/fumehood" build --engine docker --base pull --without-claude)
          docker run --rm "$built" test ! -e /opt/fumehood/claude-code
          docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker tag "$built" "$IMAGE:$GITHUB_REF_NAME-$ARCH"
          docker push "$IMAGE:$GITHUB_REF_NAME-$ARCH"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - name: Join the architectures under one digest
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker manifest create "$IMAGE:$GITHUB_REF_NAME" "$IMAGE:$GITHUB_REF_NAME"-{amd64,arm64}
          digest=$(docker manifest push "$IMAGE:$GITHUB_REF_NAME" | tail -n 1)
          echo "base = \"$IMAGE@$digest\"" >>"$GITHUB_STEP_SUMMARY"
