# Pushing a tag such as v1.2.0 builds, tests and packages the project, and publishes the files as a release.
# If the project has a matrix, its cells are built side by side, and the release holds them all.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  WINCHAIN_ACCEPT_LICENSES: ${{ vars.WINCHAIN_ACCEPT_LICENSES }}
defaults:
  run:
    shell: bash
jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    outputs:
      cells: ${{ steps.list.outputs.cells }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/winchain
      - id: list
        run: |
          has_matrix=$(winchain matrix --json | jq 'any(.include[], .excluded[]; .project == "<name>")')
          if [ "$has_matrix" = true ]; then
            cells=$(winchain matrix <name> --format github<runners>)
            echo "cells=$cells" >> "$GITHUB_OUTPUT"
          fi

  cells:
    needs: plan
    if: needs.plan.outputs.cells
    name: ${{ matrix.cell }}
    runs-on: ${{ matrix.runs-on }}
    timeout-minutes: ${{ matrix.timeout-minutes }}
    strategy:
      matrix: ${{ fromJSON(needs.plan.outputs.cells) }}
    env:
      CELL: ${{ matrix.cell }}
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
          fetch-depth: 0
      - uses: ./.github/actions/winchain
      - if: matrix.provision
        run: winchain provision "$CELL" --yes --ignore-restart --locked
      - run: winchain test "$CELL" --locked
      # An artifact by itself would lose links, empty folders and the files' modes.
      - run: tar -cf "$CELL.tar" "dist/$CELL"
      - uses: actions/upload-artifact@v6
        with:
          name: cell-${{ matrix.cell }}
          path: ${{ matrix.cell }}.tar

  package:
    needs: [plan, cells]
    if: ${{ !cancelled() && needs.plan.result == 'success' && (needs.cells.result == 'success' || !needs.plan.outputs.cells) }}
    runs-on: <runner>
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
          fetch-depth: 0
      - uses: ./.github/actions/winchain
      - if: ${{ !needs.plan.outputs.cells }}
        run: |
          winchain provision <name> --yes --ignore-restart --locked
          winchain test <name> --on <target> --locked
      - if: needs.plan.outputs.cells
        uses: actions/download-artifact@v7
        with:
          pattern: cell-*
          merge-multiple: true
          path: ${{ runner.temp }}/cells
      - if: needs.plan.outputs.cells
        run: for cell in "$RUNNER_TEMP"/cells/*.tar; do tar -xf - < "$cell"; done
      # To sign, give the project a `sign` command, and give this step the secret that it reads:
      #   SIGNING_PASSWORD: ${{ secrets.SIGNING_PASSWORD }}
      # To log in to a signing service without a key, the job also needs the permission id-token: write.
      - env:
          CELLS: ${{ needs.plan.outputs.cells }}
        run: winchain package <name> ${CELLS:+--matrix}
      - uses: actions/upload-artifact@v6
        with:
          name: package
          path: dist/<name>/package
          if-no-files-found: error

  # A job of its own, so that the build never has a token that can write.
  publish:
    needs: package
    if: ${{ !cancelled() && needs.package.result == 'success' }}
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
<pypi>
