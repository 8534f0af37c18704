#!/bin/sh
# Prints what it changed.
set -eu
find /var/cache/apt /var/lib/apt/lists /var/log -type f -print -delete
find /var/tmp -mindepth 1 -print -delete
rm -fv /etc/ssh/ssh_host_* /var/cache/debconf/*-old /var/lib/dpkg/*-old
find / -xdev -type f -perm /6000 -print -exec chmod ug-s {} +
find / -xdev -type f -perm /111 -exec getcap {} + | while read -r line; do
  setcap -r "${line% cap_*}"
  echo "$line"
done
