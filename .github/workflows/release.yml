# Started by hand, after the version in CMakeLists.txt was raised. It makes the tag itself, on a commit that adds only
# release.pins, so that whoever pins that commit pins the binaries too.
name: Release
on: workflow_dispatch

permissions:
  contents: read

concurrency: release

jobs:
  packages:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # The packages take glibc from the system, so they are built on the oldest one that is supported.
    container: debian:12
    timeout-minutes: 60
    steps:
      - run: apt-get update -qq && apt-get install -qq --yes --no-install-recommends ca-certificates git
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: |
          git config --global --add safe.directory '*'
          tools/packaging/build dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/pkgward*
          if-no-files-found: error

  publish:
    needs: packages
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Try the container recipe
        run: |
          docker build --file tools/packaging/Containerfile --tag pkgward dist
          docker run --rm --volume "$PWD/corpus:/project:ro" pkgward \
            pkgward scan --format jsonl always-blocks | grep -F '"verdict":"block"'
      - run: sha256sum -- pkgward* >SHA256SUMS
        working-directory: dist
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - name: Tag and publish
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tag=v$(grep -oP '^project\(pkgward VERSION \K[0-9.]+' CMakeLists.txt)
          tools/packaging/pins dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$tag" >release.pins
          git add release.pins
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Pin the binaries of $tag"
          git tag "$tag"
          git push origin "refs/tags/$tag"
          gh release create "$tag" --verify-tag --generate-notes dist/*
