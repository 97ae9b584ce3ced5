# The repository has to allow Actions to create pull requests.
name: Refresh the index of releases
on:
  schedule:
    - cron: "43 3 * * 1"
  workflow_dispatch:
permissions:
  contents: write
  pull-requests: write
jobs:
  index:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      GITHUB_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install --editable .
      - run: python scripts/update_index.py
      - name: Open a pull request
        run: |
          if git diff --quiet; then exit 0; fi
          git switch --create winchain-index
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --all --message 'Refresh the index of releases'
          git push --force origin winchain-index
          gh pr create --head winchain-index --fill || gh pr view winchain-index
