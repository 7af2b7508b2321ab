# Copy to .github/workflows/, and put in the repository and commit of the pkgward that you use.
name: Dependencies
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - id: pkgward
        uses: OWNER/pkgward@COMMIT
        with:
          targets: package-lock.json
      - if: ${{ !cancelled() && steps.pkgward.outputs.sarif != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.pkgward.outputs.sarif }}
