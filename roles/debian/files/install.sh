#!/bin/sh
# usage: install.sh upgrade|keep PACKAGE...
set -eu
mode=$1
shift

# shellcheck disable=SC2016
installed=$(dpkg-query --show --showformat='${db:Status-Status}\n' -- "$@" 2>/dev/null | grep -cx installed) || true
[ "$mode" = upgrade ] || [ "$installed" != $# ] || exit 0

# What only this build may know stays in a temporary folder: the CA, the mirror, and indexes that are named after it.
work=${TMPDIR:-/tmp}/apt
export APT_CONFIG="$work/apt.conf" DEBIAN_FRONTEND=noninteractive
if [ ! -e "$work/updated" ]; then
  mkdir -p "$work/lists/partial" "$work/sources"
  cat >"$APT_CONFIG" <<END
Dir::State::Lists "$work/lists";
Dir::Cache::pkgcache "$work/pkgcache.bin";
Dir::Cache::srcpkgcache "";
Dir::Etc::SourceList "$work/sources/none";
Dir::Etc::SourceParts "$work/sources";
Acquire::Languages "none";
Acquire::Retries "3";
APT::Install-Recommends "false";
APT::Cmd::Pattern-Only "true";
Dpkg::Use-Pty "false";
Dpkg::Options { "--force-unsafe-io"; };
END
  [ -z "${SSL_CERT_FILE:-}" ] || echo "Acquire::https::CaInfo \"$SSL_CERT_FILE\";" >>"$APT_CONFIG"
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
    [ ! -f "$file" ] || perl -pe 's{https?://[^/]+/debian(?=-security|\s)}{$ENV{APT_MIRROR}} if $ENV{APT_MIRROR}' \
      <"$file" >"$work/sources/${file##*/}"
  done
  apt-get update --quiet --error-on=any
  touch "$work/updated"
fi

# Manuals and translations are a fifth of the files. Services have no init to start them.
cat >/etc/dpkg/dpkg.cfg.d/fumehood <<END
path-exclude /usr/share/doc/*
path-include /usr/share/doc/*/copyright
path-exclude /usr/share/info/*
path-exclude /usr/share/locale/*/LC_MESSAGES/*
path-exclude /usr/share/man/*
path-include /usr/share/man/man[1-9]
END
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d

if [ "$mode" = upgrade ]; then
  apt-get dist-upgrade --quiet --yes -- "$@"
else
  apt-get install --quiet --yes --no-remove -- "$@"
fi
