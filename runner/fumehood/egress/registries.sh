# shellcheck shell=sh
# Prints the addresses that the image's package clients download from. It runs with no network, so
# a client that cannot be asked outright is made to fail, and names the address in its error.
export HOME=/tmp/nobody
mkdir -p "$HOME" && cd "$HOME" || exit
# shellcheck disable=SC1091
. /usr/libexec/fumehood/environment

has() { command -v "$1" >/dev/null; }

{
  apt-get --print-uris update | cut -d' ' -f1 &
  python3 -c '
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options, _ = create_command("install").parse_args([])
print(options.index_url, *options.extra_index_urls)
if options.index_url == PyPI.simple_url:
    print("https://" + PyPI.file_storage_domain)' &
  has npm && npm config get registry &
  has uv && echo absent | UV_HTTP_RETRIES=0 uv pip compile - 2>&1 | grep -o 'https\?://[^ ]*/absent/' &
  has go && go env GOPROXY GOSUMDB | sed '2{/^off$/d; s/+[^ ]*//; s|^|https://|}' &
  has cargo && CARGO_LOG=debug CARGO_NET_RETRY=0 cargo install absent 2>&1 | grep -o 'https\?://[^ ]*/config\.json' &
  has deno && deno info jsr:@absent/absent 2>&1 | grep -o 'https\?://[^ ]*/meta\.json' &
  wait
} 2>/dev/null | sort -u
