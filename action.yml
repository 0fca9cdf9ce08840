# SPDX-License-Identifier: MIT
name: Set up nvme-ftl
description: Puts nvme-ftl on the PATH, with QEMU and the guest, and caches the build.

inputs:
  extras:
    description: Any of plots, fit, modules and cluster, with commas between them.
    default: ""

outputs:
  wheels:
    description: The folder of the wheels, for installing nvme-ftl in another Python environment.
    value: ${{ steps.key.outputs.wheels }}

runs:
  using: composite
  steps:
    - name: Name the build after its sources
      id: key
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sources=$(find . -name .git -prune -o -name __pycache__ -prune -o -type f -print0 |
          LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
        {
          echo "key=nvme-ftl-$(uname -m)-${sources%% *}"
          echo "wheels=$RUNNER_TEMP/nvme-ftl-wheels"
        } >>"$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.key.outputs.wheels }}
        key: ${{ steps.key.outputs.key }}

    - name: Build the wheels
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        WHEELS: ${{ steps.key.outputs.wheels }}
      run: '"$GITHUB_ACTION_PATH/packaging/build-wheels" --no-sources "$WHEELS"'

    # Saved now, since a job that later fails its checks would save nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.key.outputs.wheels }}
        key: ${{ steps.key.outputs.key }}

    - name: Install
      shell: bash
      env:
        WHEELS: ${{ steps.key.outputs.wheels }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        home=$RUNNER_TEMP/nvme-ftl
        program=("$WHEELS"/nvme_ftl-*.whl)
        python3 -m venv "$home"
        "$home/bin/pip" install --quiet --find-links "$WHEELS" "${program[0]}${EXTRAS:+[$EXTRAS]}"
        mkdir -p "$home/command"
        ln -sf ../bin/nvme-ftl "$home/command/" # the job keeps its own python and pip
        echo "$home/command" >>"$GITHUB_PATH"
