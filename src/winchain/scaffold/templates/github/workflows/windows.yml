name: Windows
on:
  push:
    branches: <branches>
  pull_request:
  workflow_dispatch:
permissions:
  contents: read
jobs:
  test:
    runs-on: <runner>
    timeout-minutes: 360
    env:
      WINCHAIN_ACCEPT_LICENSES: ${{ vars.WINCHAIN_ACCEPT_LICENSES }}
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
      - uses: ./.github/actions/winchain
        with:
          cache: <name>
      - run: winchain provision <name> --yes --ignore-restart --locked
      - run: winchain test <name> --on <target> --locked
