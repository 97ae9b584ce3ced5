# The repository has to allow Actions to create pull requests. One that is opened with the job's own token starts
# no checks until someone approves them. To have it tested at once, set the secret WINCHAIN_BUMP_TOKEN.
name: Bump the toolchains
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
permissions:
  contents: write
  pull-requests: write
jobs:
  bump:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      GITHUB_TOKEN: ${{ secrets.WINCHAIN_BUMP_TOKEN || github.token }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          token: ${{ env.GITHUB_TOKEN }}
      - uses: ./.github/actions/winchain
      - name: Bump what can move
        run: |
          winchain outdated --refresh --json > "$RUNNER_TEMP/outdated.json"
          jq -r '[.outdated[] | select(.allowed != .locked) | .component] | unique[]' "$RUNNER_TEMP/outdated.json" |
            while read -r name; do winchain lock --refresh --bump "$name"; done | tee "$RUNNER_TEMP/changes.txt"
          if [ -d docker ]; then winchain image --write-only; fi
      - name: Open a pull request
        run: |
          git add --all
          if git diff --cached --quiet; then exit 0; fi
          git switch --create winchain-bump
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message 'Bump the toolchains'
          git push --force origin winchain-bump
          # The tables become a block of code, and the addresses of the release notes become links.
          sed -e '/^Release notes of /!s/^/    /' -e 's/^Release notes of .*/\n&\n/' "$RUNNER_TEMP/changes.txt" > "$RUNNER_TEMP/body.md"
          gh pr create --head winchain-bump --title 'Bump the toolchains' --body-file "$RUNNER_TEMP/body.md" ||
            gh pr edit winchain-bump --body-file "$RUNNER_TEMP/body.md"
