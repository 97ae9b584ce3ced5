# Pushing a tag such as v1.2.0 builds, tests and packages the project, and publishes the files as a release.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  package:
    runs-on: <runner>
    timeout-minutes: 360
    env:
      WINCHAIN_ACCEPT_LICENSES: ${{ vars.WINCHAIN_ACCEPT_LICENSES }}
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
          fetch-depth: 0
      - uses: ./.github/actions/winchain
      - run: winchain provision <name> --yes --ignore-restart --locked
      - run: winchain test <name> --on <target> --locked
      # To sign, give the project a `sign` command, and give this step the secret that it reads:
      #   env: { SIGNING_PASSWORD: "${{ secrets.SIGNING_PASSWORD }}" }
      # To log in to a signing service without a key, the job also needs the permission id-token: write.
      - run: winchain package <name>
      - uses: actions/upload-artifact@v6
        with:
          name: package
          path: dist/<name>/package
          if-no-files-found: error

  # A job of its own, so that the build never has a token that can write.
  publish:
    needs: package
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: package
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum --check SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*
