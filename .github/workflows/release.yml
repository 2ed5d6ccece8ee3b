name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      # For npm's trusted publishing, which needs no stored token.
      id-token: write
    env:
      # The registry's host, a slash, and the account there.
      OWNER: ${{ vars.REGISTRY_OWNER }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - uses: azure/setup-helm@v4
      - run: sudo apt-get update && sudo apt-get install -y buildah qemu-user-static
      - run: npm ci --ignore-scripts
      # npm refuses a trusted publisher's package unless it names the repository that built it.
      - run: npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      - name: Sign in to the registry
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          : "${OWNER:?Set the repository variable REGISTRY_OWNER}"
          buildah login --username "$USERNAME" --password-stdin "${OWNER%%/*}" <<<"$PASSWORD"
          helm registry login --username "$USERNAME" --password-stdin "${OWNER%%/*}" <<<"$PASSWORD"
      - run: scripts/release.sh "$GITHUB_REF_NAME" "$OWNER" "$RUNNER_TEMP/release"
      - run: npm publish "$RUNNER_TEMP"/release/driftbell-*.tgz
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes "$RUNNER_TEMP"/release/driftbell-*.tgz
