#!/usr/bin/env bash
# Puts the program `f2c` and the source folder `libf2c` into the current directory, without root.
set -euo pipefail

if [ -n "${GANGWAY_LIBF2C:-}" ]; then
  program=$(command -v f2c) || { echo "there is no f2c in PATH" >&2; exit 1; }
  cp -L "$program" f2c
  cp -RL "$GANGWAY_LIBF2C" libf2c
  chmod -R u+w libf2c
  exit 0
fi

# The machine's own repositories and keys, with their sources added, in lists of our own.
work=$PWD/apt
mkdir -p "$work"/{lists/partial,cache,sources} libf2c
for list in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
  [ -r "$list" ] || continue
  sed -e 's/^Types:.*/Types: deb deb-src/' -e '/^deb[[:space:]]/{p;s/^deb/deb-src/;}' \
    "$list" >"$work/sources/${list##*/}"
done
apt=(apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache"
  -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/sources"
  -o Acquire::Languages=none -o Acquire::Retries=3)

cd "$work"
# A repository that fails here matters only if it has f2c, and then the next lines fail.
"${apt[@]}" update || true
"${apt[@]}" download f2c
"${apt[@]}" source --download-only libf2c2
dpkg-deb -x f2c_*.deb package
mv package/usr/bin/f2c ../f2c
tar -x -f libf2c2_*.orig.tar.* -C ../libf2c --strip-components=1 --no-same-owner
cd ..
rm -r "$work"
