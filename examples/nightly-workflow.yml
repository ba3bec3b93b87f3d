# Save as .github/workflows/nightly-benchmarks.yml, and put benchjson's git URL in BENCHJSON_URL.
# In the repository's settings, set Pages to deploy from GitHub Actions.
# The results are kept on the branch benchmark-results, which the first run creates.
name: Nightly benchmarks
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      commits:
        description: Past commits to measure instead, as A..B
      every:
        description: Take every Nth of those
        default: "1"
concurrency: nightly-benchmarks # two runs would race to push
permissions: {}
env:
  BENCHJSON_URL: "" # a URL that can be cloned without logging in; @TAG at its end pins a version
jobs:
  measure:
    runs-on: ubuntu-latest # a machine of your own gives a steadier history
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # every branch, and the commits that lie between two nights
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install --editable . "git+${BENCHJSON_URL:?set it in this workflow file}"
      - name: Fetch the earlier results
        run: |
          if git rev-parse --verify --quiet origin/benchmark-results; then
            git worktree add -B benchmark-results "$RUNNER_TEMP/results" origin/benchmark-results
          else
            git worktree add --detach "$RUNNER_TEMP/results"
            git -C "$RUNNER_TEMP/results" switch --orphan benchmark-results
          fi
      - name: Measure
        env:
          COMMITS: ${{ inputs.commits }}
          EVERY: ${{ inputs.every }}
        # Status 1 means that a state or a commit failed. The rest is still worth keeping.
        run: |
          bench-run benchmarks/ --no-samples -o "$RUNNER_TEMP/results/" \
            ${COMMITS:+--commits "$COMMITS" --every "$EVERY"} || test $? = 1
      - name: Keep the results
        run: |
          cd "$RUNNER_TEMP/results"
          git add --all
          git diff --cached --quiet || git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit -m "Add results"
          git push origin benchmark-results
      - name: Make the page
        run: |
          mkdir -p "$RUNNER_TEMP/site"
          bench-report "$RUNNER_TEMP/results" -o "$RUNNER_TEMP/site/index.html"
          bench-report "$RUNNER_TEMP/results" --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v3
        with:
          path: ${{ runner.temp }}/site
  publish:
    needs: measure
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
