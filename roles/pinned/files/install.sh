#!/bin/sh
# usage: install.sh FOLDER NAME [COMMAND PATH]...
# Prints what it changed.
set -eu
unpacked=$1/$2
installed=/opt/fumehood/$2
shift 2

if ! cmp -s "$unpacked/.sha256" "$installed/.sha256"; then
  rm -rf "$installed"
  mkdir -p /opt/fumehood
  cp -a "$unpacked" "$installed"
  echo "$installed"
fi
while [ $# -gt 0 ]; do
  [ -x "$installed/$2" ] || { echo "$installed has no program $2" >&2; exit 1; }
  [ "$(readlink "/usr/local/bin/$1")" = "$installed/$2" ] || ln -sfnv "$installed/$2" "/usr/local/bin/$1"
  shift 2
done
