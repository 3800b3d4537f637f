# A tag such as v0.1.0 publishes the archives. With the variable IMAGE and the registry's secrets, also an image.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup update stable
      - run: cargo xtask dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist

  publish:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --notes "See CHANGELOG.md." dist/*
        env:
          GH_TOKEN: ${{ github.token }}

  image:
    needs: archive
    if: vars.IMAGE != ''
    runs-on: ubuntu-24.04
    env:
      IMAGE: ${{ vars.IMAGE }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Lay out the image's files
        run: |
          mkdir -p image/amd64 image/arm64 image/data
          tar -xf dist/*-x86_64-unknown-linux-gnu.tar.gz -C image/amd64 --strip-components=1
          tar -xf dist/*-aarch64-unknown-linux-gnu.tar.gz -C image/arm64 --strip-components=1
          cp /etc/ssl/certs/ca-certificates.crt image
      - uses: docker/setup-buildx-action@v3
      - run: docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      - run: >-
          docker buildx build --push --platform linux/amd64,linux/arm64
          --file .github/Dockerfile --tag "$IMAGE:${GITHUB_REF_NAME#v}" image
