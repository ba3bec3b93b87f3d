# Save as .github/workflows/benchmarks.yml, and set the repository variable BENCHJSON_URL to
# benchjson's git URL.
name: Benchmarks
on: pull_request
permissions:
  contents: read
jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, whose first parent is the base branch
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install --editable . "git+${{ vars.BENCHJSON_URL }}"
      - name: Judge the change
        shell: bash # with pipefail, so that tee keeps the exit status
        run: bench-ab benchmarks/ --ref HEAD^1 --min-change 3 | tee -a "$GITHUB_STEP_SUMMARY"
