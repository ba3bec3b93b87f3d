# Save as .github/workflows/benchmarks.yml, and put benchjson's git URL in BENCHJSON_URL below.
# It is written here because pull requests from forks get no repository variables or secrets.
name: Benchmarks
on: pull_request
permissions:
  contents: read
env:
  BENCHJSON_URL: "" # a URL that can be cloned without logging in; @TAG at its end pins a version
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
      - run: pip install --editable . "git+${BENCHJSON_URL:?set it in this workflow file}"
      - name: Judge the change
        shell: bash # with pipefail, so that tee keeps the exit status
        # The report leads with the verdict, and is short enough for a pull request's comment too.
        run: bench-ab benchmarks/ --ref HEAD^1 --min-change 3 | tee -a "$GITHUB_STEP_SUMMARY"
