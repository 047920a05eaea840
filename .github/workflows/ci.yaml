name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's packages, as root.
    container: python:3.11-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
      - uses: actions/setup-node@v5
        with: {node-version: 24}
      - uses: mamba-org/setup-micromamba@v2
        with: {micromamba-binary-path: /usr/local/bin/micromamba}
      # The public data sets are not in the repository. TEST_DATA_URL names a .tar.gz of them.
      # A fork has no such variable, so the tests that need the data are skipped there.
      - name: Fetch the test data
        shell: bash
        run: |
          if [ -n "$TEST_DATA_URL" ]; then
            mkdir -p ../shared/data
            curl -fsSL "$TEST_DATA_URL" | tar -xz -C ../shared/data
          else
            echo "::notice::TEST_DATA_URL is not set, so the tests on public data are skipped."
            echo "SKIP_TEST_DATA=1" >>"$GITHUB_ENV"
          fi
        env:
          TEST_DATA_URL: ${{ vars.TEST_DATA_URL }}
      - run: git config --global --add safe.directory '*' && .ci/run
