"""A private certificate authority."""
import subprocess


class Certificates:
    """Paths: `ca`; `server_cert` and `server_key`, for 127.0.0.1 alone; `client_cert` and
    `client_key`; and `other_ca`, which signed none of them."""

    def __init__(self, directory):
        self._directory = directory
        self.ca, ca_key = self._make("ca")
        self.other_ca, _ = self._make("other-ca")
        signed = ["-CA", self.ca, "-CAkey", ca_key, "-addext", "basicConstraints=CA:FALSE"]
        self.server_cert, self.server_key = self._make(
            "server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
        self.client_cert, self.client_key = self._make("client", *signed)

    def _make(self, name, *options):
        certificate, key = self._directory / f"{name}.crt", self._directory / f"{name}.key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", f"/CN={name}",
                        "-out", certificate, "-keyout", key, *options],
                       check=True, capture_output=True)
        return certificate, key
