#!/usr/bin/env bash
# Tries the packages in dist/ with the host's own tools, where nothing of the build can be reached.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$root"
version=$(sed -n 's/#define FLATRUN_VERSION "\(.*\)"/\1/p' flatrun/version.h)
cp -r --parents docs examples schema tests tools/dev "$work"
./dev exec-package python -m tests.package.gather "$work"
mkdir "$work/flatrun-home"
tar -xzf dist/flatrun-"$version"-linux-*.tar.gz -C "$work/flatrun-home" --strip-components 1

# The first has the wheel alone, so that a missing dependency shows.
install() {
  "${PYTHON:-python3}" -m venv "$work/$1"
  "$work/$1/bin/pip" install --quiet --disable-pip-version-check dist/flatrun-"$version"-*.whl "${@:2}"
}
install fresh
install checks --requirement tests/package/requirements.txt

hidden=()
for folder in "$root" "$FLATRUN_CACHE" "$HOME/.cache/bazel"; do
  [[ -d $folder ]] && hidden+=(--tmpfs "$folder")
done
bwrap --dev-bind / / "${hidden[@]}" --unshare-net --die-with-parent --chdir "$work" \
  env -i HOME="$work" PATH="$work/checks/bin:$work/helper-bin:$PATH" \
  FLATRUN_HOME="$work/flatrun-home" FRESH_VENV="$work/fresh" \
  python -m pytest --quiet -p no:cacheprovider --numprocesses auto --dist worksteal tests/package/*_check.py "$@"
