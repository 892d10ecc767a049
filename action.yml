name: UES verify
description: Says whether the tests prove a change, with the checks and gates of its base commit

inputs:
  base:
    description: The commit to judge against. By default, the base of the pull request, merge group or push
  task:
    description: What the change has to do, in your own words. It can give leave to edit tests, so never pass the author's text
  check:
    description: Commands that replace the project's checks, one a line
  may-edit:
    description: Globs of the tests, or files of checks, that the change may edit, one a line
  allow:
    description: Grants such as port:5432 or weak-confinement, one a line
  directory:
    description: The folder to verify
    default: .
  fail-on-partial:
    description: Whether PARTIAL fails the step, true or false. FAIL, BLOCKED and errors always do
    default: "true"
  ues:
    description: The binary to use. By default the one on PATH, or else that of this action's release

outputs:
  verdict:
    description: PASS, PARTIAL, FAIL or BLOCKED, or ERROR if there is no verdict
    value: ${{ steps.verify.outputs.verdict }}
  json:
    description: The path of the JSON report. Like the other two, it is empty after an error
    value: ${{ steps.verify.outputs.json }}
  sarif:
    description: The path of the SARIF report
    value: ${{ steps.verify.outputs.sarif }}
  junit:
    description: The path of the JUnit report
    value: ${{ steps.verify.outputs.junit }}

runs:
  using: composite
  steps:
    - id: verify
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/ci/github.sh"
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_MAY_EDIT: ${{ inputs.may-edit }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_FAIL_ON_PARTIAL: ${{ inputs.fail-on-partial }}
        INPUT_UES: ${{ inputs.ues }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        EVENT_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        EVENT_TITLE: ${{ github.event.pull_request.title }}
        EVENT_BODY: ${{ github.event.pull_request.body }}
