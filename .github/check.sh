#!/usr/bin/env bash
# The action's one step: fetch the release that its own source is of, and run it.
set -euo pipefail

case "$RUNNER_OS $RUNNER_ARCH" in
  "Linux X64") platform=x86_64-unknown-linux-gnu ;;
  "Linux ARM64") platform=aarch64-unknown-linux-gnu ;;
  "macOS X64") platform=x86_64-apple-darwin ;;
  "macOS ARM64") platform=aarch64-apple-darwin ;;
  *) echo "wherry has no build for $RUNNER_OS on $RUNNER_ARCH" >&2 && exit 2 ;;
esac
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
name=wherry-v$version-$platform
folder=$(mktemp -d "$RUNNER_TEMP/wherry.XXXXXX")
gh release download "v$version" --repo "$REPOSITORY" --pattern "$name.*" --dir "$folder"
(cd "$folder" && shasum --algorithm 256 --check --quiet "$name.tar.gz.sha256" && tar -xf "$name.tar.gz")

command=("$folder/$name/wherry" check -o github)
while IFS= read -r line; do
  [ -z "$line" ] || command+=("$line")
done <<<"$ARGUMENTS"
exec "${command[@]}"
