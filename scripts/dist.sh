#!/usr/bin/env bash
# dist.sh BINARY DIR
#
# Writes a release archive and its checksum into DIR. The archive is laid out as a prefix, such as
# /usr/local, and its bytes depend only on the binary and the checkout.
set -euo pipefail
umask 022

if [ $# -ne 2 ] || [ ! -f "$1" ] || [ ! -x "$1" ]; then
  echo "gangway: dist.sh takes a gangway binary and a directory, and was given: $*" >&2
  exit 2
fi
binary=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
cd "$(dirname "$0")/.."

version=$("$binary" --version)
name=gangway-${version##* }-$(uname -m)-linux
work=$(mktemp -d "$out/unfinished.XXXXXX")
trap 'rm -rf "$work"' EXIT
prefix=$work/$name
doc=$prefix/share/doc/gangway

completions() {
  mkdir -p "$(dirname "$prefix/share/$2")"
  "$binary" completions "$1" >"$prefix/share/$2"
}

# The binary holds these crates, and their licences ask to go with it.
third_party_licences() {
  local crate version licence source file
  cargo tree --quiet --locked --package gangway --edges normal,no-proc-macro --prefix none \
    --format '{p} {l}' | sed -e '/^gangway/d' -e 's/ (\*)$//' | LC_ALL=C sort -u >"$work/crates"
  while read -r crate version licence; do
    printf '\n======== %s %s: %s\n' "$crate" "$version" "$licence"
    for source in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$crate-${version#v}"; do
      for file in "$source"/{LICEN[CS]E,COPYING,COPYRIGHT,NOTICE}*; do
        [ ! -f "$file" ] || { echo && cat "$file"; }
      done
      break
    done
  done <"$work/crates"
}

mkdir -p "$prefix/bin" "$doc"
strip -o "$prefix/bin/gangway" "$binary"
"$binary" man "$prefix/share/man/man1" 2>"$work/log" || { cat "$work/log" >&2 && exit 1; }
completions bash bash-completion/completions/gangway
completions zsh zsh/site-functions/_gangway
completions fish fish/vendor_completions.d/gangway.fish
cp -r README.md LICENSE-APACHE LICENSE-MIT docs examples systemd "$doc"
find "$doc" -name '*.wasm' -delete
third_party_licences >"$doc/LICENSE-THIRD-PARTY"

epoch=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX --mtime="@$epoch" \
  -c "$name" | gzip -n >"$work/$name.tar.gz"
(cd "$work" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
mv "$work/$name.tar.gz" "$work/$name.tar.gz.sha256" "$out"
echo "$out/$name.tar.gz"
