# `ues verify` for GitLab's merge requests. Include or copy this file, and extend the job with your project's image:
#
#   verify:
#     extends: .ues-verify
#     image: python:3.13
#     variables:
#       UES_RELEASE_URL: <the address of a release's files; not needed if the image has `ues`>
#
# The job exits with 113 for PARTIAL, so `allow_failure: {exit_codes: 113}` makes that one verdict a warning.

.ues-verify:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    # A container has no user namespaces, which full confinement needs.
    UES_FLAGS: --allow weak-confinement
  script:
    # The title is not passed as a claim: GitLab expands the variables that its author names in it.
    - |
      ues_verify() (
        scratch=$(mktemp -d) || exit 1
        if ! command -v ues >/dev/null; then
          if [ -z "${UES_RELEASE_URL:-}" ]; then
            echo "error: this image has no ues" >&2
            echo "hint: set UES_RELEASE_URL to the address of a release's files" >&2
            exit 1
          fi
          curl --fail --silent --show-error --location --output "$scratch/install.sh" "$UES_RELEASE_URL/install.sh" &&
            UES_INSTALL_DIR=$scratch/bin sh "$scratch/install.sh" >/dev/null || exit 1
          PATH=$scratch/bin:$PATH
        fi

        # Only a pipeline for merged results has the first of these.
        base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}
        if [ -z "$base" ]; then
          echo "error: there is no base to judge against" >&2
          echo "hint: run this job for a merge request that has a change" >&2
          exit 1
        fi
        if [ "$(git rev-parse --is-shallow-repository)" = true ] && ! git merge-base "$base" HEAD >/dev/null 2>&1; then
          echo "error: this clone is shallow, and does not reach back to $base" >&2
          echo 'hint: set the variable GIT_DEPTH to "0"' >&2
          exit 1
        fi

        reports=$scratch/reports status=0
        mkdir "$reports" || exit 1
        set -f
        # shellcheck disable=SC2086 # It is a list.
        ues component sync --base "$base" >/dev/null &&
          ues verify --base "$base" ${UES_FLAGS:-} --format text --format "json=$reports/ues.json" \
            --format "junit=$reports/ues.xml" --format "sarif=$reports/ues.sarif" --format "markdown=$reports/ues.md" ||
          status=1

        # GitLab takes artifacts only from the checkout, where until now they would have counted as part of the change.
        rm -rf "$CI_PROJECT_DIR/ues-reports" && cp -R "$reports" "$CI_PROJECT_DIR/ues-reports" || exit 1
        case $status:$(grep -s -o -E '"verdict": ?"[A-Z]+"' "$reports/ues.json" | sed -n 1p) in
          0:*'"PASS"') exit 0 ;;
          1:*'"PARTIAL"') exit 113 ;;
          *) exit 1 ;;
        esac
      )
      ues_verify || exit
  artifacts:
    when: always
    paths:
      - ues-reports/
    reports:
      junit: ues-reports/ues.xml
