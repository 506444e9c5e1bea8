# Four shards of the standard suite, joined into one report. Copy to .github/workflows/.
# It expects the variable OPCERT_REPOSITORY to name a copy of opcert, as OWNER/NAME, and CMake to
# build build/my_port.so.
name: opcert

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.OPCERT_REPOSITORY }}
      - run: |
          ci/setup core packaging
          cmake --preset default -DOPCERT_TESTS=OFF
          cmake --build build
          cpack --config build/CPackConfig.cmake -B build/deb
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: build/deb/opcert_*.deb
          overwrite: true

  shard:
    needs: package
    runs-on: ubuntu-24.04
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: package
      - run: apt-get update && apt-get install -y ./opcert_*.deb build-essential cmake
      - run: cmake -B build && cmake --build build
      - name: Run one shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        # Exit code 1 means failed checks, which the merge job reports.
        run: |
          opcert run --backend build/my_port.so --suite standard \
            --shard "$SHARD/$SHARDS" --json "shard-$SHARD.json" || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json
          overwrite: true

  merge:
    needs: shard
    # After a lost shard too, so that this job fails instead of being skipped.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: package
      - run: apt-get update && apt-get install -y ./opcert_*.deb
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
      - run: opcert merge shard-*.json --json report.json --junit report.xml --html report.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report.*
          overwrite: true
