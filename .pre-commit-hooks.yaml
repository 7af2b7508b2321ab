- id: pkgward
  name: pkgward
  description: Judges the packages of each changed lock file.
  entry: tools/action/pre-commit
  language: script
  require_serial: true
  files: |
    (?xi)(^|/)(
      package-lock\.json | npm-shrinkwrap\.json | pnpm-lock\.yaml | (yarn|bun|uv|poetry|Pipfile)\.lock |
      pylock(\.[^./]+)?\.toml | ([^/]*[-_.])?requirements([-_.][^/]*)?\.(txt|lock) | requirements/[^/]*\.txt
    )$
