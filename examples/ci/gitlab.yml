# Copy into .gitlab-ci.yml. PKGWARD_IMAGE is an image that you built from tools/packaging/Containerfile.
pkgward:
  stage: .pre
  image: $PKGWARD_IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - |
      set --
      if [ -n "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}" ]; then
        git fetch --quiet --depth=1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
        set -- --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      fi
      pkgward scan "$@" --format html --output pkgward.html || true
      pkgward scan "$@"
  artifacts:
    when: always
    expose_as: pkgward report
    paths: [pkgward.html]
