name: pkgward
description: Judges every package of a lock file before any of its code runs
branding:
  icon: shield
  color: blue

inputs:
  targets:
    description: Lock files or packages, one a line. By default every lock file of the repository.
  working-directory:
    description: Where the scan starts, and pkgward.toml is looked for.
    default: .
  base:
    description: Report only what is new since this commit or lock file. Set it to '' to report everything.
    default: ${{ github.event.pull_request.base.sha }}
  fail-on:
    description: sandbox, review, block or never. By default the policy's level.
  policy:
    description: The policy file.
  arguments:
    description: Further arguments of `pkgward scan`, one a line.
  program:
    description: An installed pkgward. Without one, the action takes its release's binary, or else compiles one.

outputs:
  sarif:
    description: The path of the SARIF report. It is set even when a package fails.
    value: ${{ steps.scan.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: release
      if: inputs.program == ''
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/tools/action/download" "$RUNNER_TEMP/pkgward-program"
        if [[ ! -e $RUNNER_TEMP/pkgward-program ]]; then
          "$GITHUB_ACTION_PATH/tools/action/cache-key" >>"$GITHUB_OUTPUT"
        fi
    # Only a program that has to be compiled has a key.
    - id: restore
      if: steps.release.outputs.key != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/pkgward-program
        key: ${{ steps.release.outputs.key }}
    - if: steps.release.outputs.key != ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/tools/action/build" "$RUNNER_TEMP/pkgward-program"'
    # Saved before the scan, so that a failing gate does not cost another build.
    - if: steps.release.outputs.key != '' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/pkgward-program
        key: ${{ steps.release.outputs.key }}
    - id: scan
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PROGRAM: ${{ inputs.program || format('{0}/pkgward-program/bin/pkgward', runner.temp) }}
        TARGETS: ${{ inputs.targets }}
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        POLICY: ${{ inputs.policy }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: '"$GITHUB_ACTION_PATH/tools/action/scan"'
