# Set the repository variable WINCHAIN_ACCEPT_LICENSES to the components whose licences you accept.
name: Toolchain matrix
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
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
      images: ${{ steps.list.outputs.images }}
      cells: ${{ steps.list.outputs.cells }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: ./.github/actions/winchain
      - id: list
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          images=$(winchain matrix --format github --images ${BASE:+--changed-since "$BASE"})
          cells=$(winchain matrix --format github ${BASE:+--changed-since "$BASE"})
          printf 'images=%s\ncells=%s\n' "$images" "$cells" >> "$GITHUB_OUTPUT"

  images:
    needs: plan
    if: fromJSON(needs.plan.outputs.images).include[0]
    name: image ${{ matrix.cell }}
    runs-on: ${{ matrix.runs-on }}
    timeout-minutes: ${{ matrix.timeout-minutes }}
    permissions:
      contents: read
      packages: write
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.images) }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/winchain
      - env:
          CELL: ${{ matrix.cell }}
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          winchain image "$CELL" --push --locked

  cells:
    needs: [plan, images]
    if: ${{ !cancelled() && needs.plan.result == 'success' && fromJSON(needs.plan.outputs.cells).include[0] }}
    name: ${{ matrix.cell }}
    runs-on: ${{ matrix.runs-on }}
    timeout-minutes: ${{ matrix.timeout-minutes }}
    permissions:
      contents: read
      packages: read
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.cells) }}
    env:
      CELL: ${{ matrix.cell }}
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
      - uses: ./.github/actions/winchain
        with:
          cache: ${{ matrix.cell }}
      - if: needs.images.result != 'skipped' && !matrix.provision
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
      - if: matrix.provision
        run: winchain provision "$CELL" --yes --ignore-restart --locked
      - run: winchain test "$CELL" --locked
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.cell }}
          path: dist/${{ matrix.cell }}

  report:
    needs: cells
    if: ${{ !cancelled() && needs.cells.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/winchain
      - uses: actions/download-artifact@v7
        with:
          path: dist
      # An artifact that is the only one arrives without its folder.
      - if: hashFiles('dist/report.json')
        run: |
          cell=$(jq -r .project dist/report.json)
          mv dist "$RUNNER_TEMP/cell" && mkdir dist && mv "$RUNNER_TEMP/cell" "dist/$cell"
      - run: winchain matrix --report
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: matrix
          path: dist/matrix
