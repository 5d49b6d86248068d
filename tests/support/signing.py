"""DKIM keys made for the run, and mail signed with them."""

import base64

import dkim
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa


class Key:
    """`record` is what DNS must publish. With no size it is an Ed25519 key."""

    def __init__(self, bits=None):
        if bits:
            key = rsa.generate_private_key(65537, bits)
            self.private = key.private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.TraditionalOpenSSL,
                serialization.NoEncryption(),
            )
            public = key.public_key().public_bytes(
                serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
            )
        else:
            key = ed25519.Ed25519PrivateKey.generate()
            self.private = base64.b64encode(key.private_bytes_raw())
            public = key.public_key().public_bytes_raw()
        self._kind = "rsa" if bits else "ed25519"
        self.record = f"v=DKIM1; k={self._kind}; p={base64.b64encode(public).decode()}"

    def sign(
        self, raw, domain, selector="mail", form="relaxed/relaxed", digest="sha256", **options
    ):
        options["canonicalize"] = form.encode().split(b"/")
        options["signature_algorithm"] = f"{self._kind}-{digest}".encode()
        return dkim.sign(raw, selector.encode(), domain.encode(), self.private, **options) + raw
