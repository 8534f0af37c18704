"""Certificates: the sandbox's own CA, whose key is only ever in the keeper's memory, and the roots that we trust."""

import datetime
import ipaddress
import os
import ssl
import tempfile
import threading
from pathlib import Path

from fumehood.egress import names
from fumehood.furnish.surroundings import SYSTEM_BUNDLES

_CA_DAYS, _HOST_DAYS = 3650, 365
_BUNDLES = (*SYSTEM_BUNDLES, "/etc/ssl/ca-bundle.pem", ssl.get_default_verify_paths().openssl_cafile)


class Roots:
    """The host's trusted certificates. Loading them takes long enough to be done ahead, and once."""

    def __init__(self) -> None:
        self._loading = threading.Lock()
        self._loaded: tuple[object, ssl.SSLContext] | None = None
        self._stamp: tuple[Path | None, int] | None = None
        self.pem = b""
        self.use(None)

    def use(self, bundle: Path | None) -> bool:
        """Trust this bundle, or else the system's. True if that is a change."""
        bundle = bundle or next(filter(Path.exists, map(Path, _BUNDLES)), None)
        if (stamp := (bundle, bundle.stat().st_mtime_ns if bundle else 0)) == self._stamp:
            return False
        self._stamp, self.pem = stamp, bundle.read_bytes() if bundle else b""
        return True

    def verifier(self) -> ssl.SSLContext:
        with self._loading:
            stamp = self._stamp
            if not self._loaded or self._loaded[0] != stamp:
                # Not the default context, which obeys SSLKEYLOGFILE and finds roots in other places.
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
                context.set_alpn_protocols(["http/1.1"])
                if stamp and stamp[0]:
                    context.load_verify_locations(stamp[0])
                self._loaded = stamp, context
            return self._loaded[1]


class Authority:
    """cryptography is imported here, so that a sandbox without secrets never loads it."""

    def __init__(self) -> None:
        from cryptography.hazmat.primitives.asymmetric import ec

        self._name = f"fumehood sandbox {os.urandom(6).hex()}"
        self._key, self._host_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        self._servers: dict[str, ssl.SSLContext] = {}
        self.pem = self._certificate(None)

    def _certificate(self, host: str | None) -> bytes:
        """For a host, or the CA's own."""
        from cryptography import x509
        from cryptography.hazmat.primitives import hashes, serialization

        def named(name: str) -> x509.Name:
            return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])

        key = (self._host_key if host else self._key).public_key()
        now = datetime.datetime.now(datetime.UTC)
        extensions: list[tuple[x509.ExtensionType, bool]] = [
            (x509.BasicConstraints(ca=not host, path_length=None if host else 0), True),
            (x509.KeyUsage(True, False, False, False, False, not host, False, False, False), True),
            (x509.SubjectKeyIdentifier.from_public_key(key), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False),
        ]
        if host:
            name = x509.IPAddress(ipaddress.ip_address(host)) if names.is_address(host) else x509.DNSName(host)
            extensions.append((x509.SubjectAlternativeName([name]), False))
            extensions.append((x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]), False))
        builder = x509.CertificateBuilder(
            issuer_name=named(self._name),
            subject_name=named(host[:64] if host else self._name),
            public_key=key,
            serial_number=x509.random_serial_number(),
            # An engine's virtual machine may have a clock of its own.
            not_valid_before=(now - datetime.timedelta(days=7)).replace(tzinfo=None),
            not_valid_after=(now + datetime.timedelta(days=_HOST_DAYS if host else _CA_DAYS)).replace(tzinfo=None),
        )
        for extension, critical in extensions:
            builder = builder.add_extension(extension, critical)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    def server(self, host: str, scratch: Path) -> ssl.SSLContext:
        """What answers as the host. `ssl` reads keys only from files, so this one is encrypted for its moment there."""
        from cryptography.hazmat.primitives import serialization

        if host not in self._servers:
            password = os.urandom(32).hex().encode()
            encrypted = serialization.BestAvailableEncryption(password)
            key = self._host_key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encrypted)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.set_alpn_protocols(["http/1.1"])
            context.sni_callback = lambda _, name, __: (
                None if names_host(name, host) else ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
            )
            with tempfile.NamedTemporaryFile(dir=scratch, buffering=0) as file:
                file.write(self._certificate(host) + key)
                context.load_cert_chain(file.name, password=password)
            self._servers[host] = context
        return self._servers[host]


def names_host(server_name: str | None, host: str) -> bool:
    """Whether a TLS client asked for the host. For an address it names nothing."""
    return names.is_address(host) if server_name is None else server_name.lower().removesuffix(".") == host
