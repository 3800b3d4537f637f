name: wherry check
description: Tell whether a repository's manifests, charts and kustomizations would be admitted.

inputs:
  arguments:
    description: More for `wherry check`, one on each line. Settings can also go into `.wherry.yaml`.
    default: ""

runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/check.sh"
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        GH_TOKEN: ${{ github.token }}
        REPOSITORY: ${{ github.action_repository }}
