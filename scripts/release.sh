#!/usr/bin/env bash
# Builds the image, the chart and the npm package of one version, and pushes the first two.
# Usage: scripts/release.sh TAG REGISTRY/OWNER FOLDER
set -euo pipefail
[ $# = 3 ] || { echo "Usage: $0 TAG REGISTRY/OWNER FOLDER" >&2; exit 2; }
version=${1#v} owner=$2 image=$2/driftbell out=$(realpath -m "$3")
cd "$(dirname "$0")/.."

expect_version() {
  [ "$2" = "$version" ] || { echo "The tag is for $version, but $1 is $2." >&2; exit 2; }
}
expect_version 'the version in package.json' "$(node -p 'require("./package.json").version')"
for field in version appVersion; do
  expect_version "$field in Chart.yaml" "$(sed -n "s/^$field: //p" deploy/helm/driftbell/Chart.yaml)"
done

# All is built before anything is pushed, so that a failed build publishes nothing.
mkdir -p "$out"
npm pack --silent --pack-destination "$out"

# The released chart names the released image. Its archive has the npm package's name, so it gets a folder.
chart=$(mktemp -d)
trap 'rm -rf "$chart"' EXIT
cp -r deploy/helm/driftbell "$chart"
sed -i "s|^  repository: ''|  repository: $image|" "$chart/driftbell/values.yaml"
helm package "$chart/driftbell" --destination "$out/chart"

buildah build --platform "${PLATFORMS:-linux/amd64,linux/arm64}" --manifest "$image:$version" \
  ${DRIFTBELL_BASE_IMAGE:+--build-arg "BASE=$DRIFTBELL_BASE_IMAGE"} --label "org.opencontainers.image.version=$version" .

buildah manifest push --all --rm "$image:$version" "docker://$image:$version"
helm push "$out/chart/driftbell-$version.tgz" "oci://$owner/charts"
