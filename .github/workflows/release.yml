# SPDX-License-Identifier: MIT
# A tag such as v0.3.0 becomes a draft release, once the wheels have run fio on both kinds of host.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Check the tag
        run: test "$GITHUB_REF_NAME" = "v$(cat VERSION)"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Build the wheels
        run: |
          packaging/build-wheels --machine aarch64 --no-sources build/release
          packaging/build-wheels --machine x86_64 build/release
          tar -C build/release -cf build/release/sources.tar --remove-files sources
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: build/release
          compression-level: 0

  try:
    needs: build
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - name: Run fio from the wheels
        run: |
          python3 -m venv venv
          venv/bin/pip install --no-index --find-links release nvme-ftl
          venv/bin/nvme-ftl run --profile textbook --set nand.blocks=32 --fio verify --out out
      - uses: actions/upload-artifact@v4
        with:
          name: result-${{ matrix.runner }}
          path: out/result.json

  publish:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
      - name: Check that both hosts gave the same bytes
        run: cmp result-*/result.json
      - name: Make the draft
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --notes 'See CHANGELOG.md.' release/*
