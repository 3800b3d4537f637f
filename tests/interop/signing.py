"""A real registry on loopback, and the real cosign and openssl to sign what is in it."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from cluster import free_port, installing

PREFIX = Path(os.environ.get("SIGNING_PREFIX", Path.home() / ".cache/wherry-signing"))
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# Gives a timestamp of a signature, in base64.
Stamp = Callable[[bytes], str] | None


def cosign_program() -> Path:
    with installing(PREFIX):
        if not (PREFIX / "conda/bin/cosign").exists():
            subprocess.run(
                ["micromamba", "create", "-yq", "-p", PREFIX / "conda", "-c", "conda-forge", "cosign=3"], check=True
            )
    return PREFIX / "conda/bin/cosign"


def registry_program() -> Path:
    """Debian's package is unpacked, since installing it needs root and starts a service."""
    program = Path(shutil.which("docker-registry") or PREFIX / "debian/usr/bin/docker-registry")
    with installing(PREFIX):
        if not program.exists():
            (PREFIX / "lists/partial").mkdir(parents=True, exist_ok=True)
            apt = ["apt-get", "-qq", "-o", f"Dir::State::lists={PREFIX}/lists", "-o", f"Dir::Cache={PREFIX}"]
            subprocess.run([*apt, "update"], check=True)
            subprocess.run([*apt, "download", "docker-registry"], cwd=PREFIX, check=True)
            subprocess.run(["dpkg", "-x", max(PREFIX.glob("docker-registry_*.deb")), PREFIX / "debian"], check=True)
    return program


def b64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), sort_keys=True).encode()


def descriptor(media_type: str, data: bytes) -> dict:
    return {"mediaType": media_type, "digest": f"sha256:{hashlib.sha256(data).hexdigest()}", "size": len(data)}


class Registry:
    def __enter__(self) -> "Registry":
        self.dir = Path(tempfile.mkdtemp(prefix="registry-"))
        self.host = f"127.0.0.1:{free_port()}"
        storage = {"filesystem": {"rootdirectory": str(self.dir / "data")}}
        self.write("config.yml", json.dumps({"version": 0.1, "storage": storage, "http": {"addr": self.host}}))
        self.process = subprocess.Popen(
            [registry_program(), "serve", self.dir / "config.yml"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while self.process.poll() is None:
            try:
                self.call("GET", "")
                break
            except OSError:
                time.sleep(0.05)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.dir)

    def write(self, name: str, text: str) -> str:
        (self.dir / name).write_text(text)
        return str(self.dir / name)

    def read(self, name: str) -> str:
        return (self.dir / name).read_text()

    def call(self, method: str, path: str, data: "bytes | None" = None, kind: str = MANIFEST) -> tuple[bytes, str]:
        """The body and the Location of the answer."""
        url = path if "://" in path else f"http://{self.host}/v2/{path}"
        headers = {"Content-Type": kind, "Accept": f"{MANIFEST},{INDEX}"}
        with DIRECT.open(urllib.request.Request(url, data, headers, method=method), timeout=30) as answer:
            return answer.read(), answer.headers.get("Location", "")

    def put_blob(self, name: str, media_type: str, data: bytes) -> dict:
        blob = descriptor(media_type, data)
        _, upload = self.call("POST", f"{name}/blobs/uploads/", b"")
        self.call("PUT", f"{upload}&digest={blob['digest']}", data, "application/octet-stream")
        return blob

    def put_manifest(self, name: str, tag: str, manifest: dict) -> dict:
        data = compact({"schemaVersion": 2, "mediaType": MANIFEST, **manifest})
        pushed = descriptor(manifest.get("mediaType", MANIFEST), data)
        self.call("PUT", f"{name}/manifests/{tag or pushed['digest']}", data, pushed["mediaType"])
        return pushed

    def push(self, name: str, user: str = "") -> dict:
        """An image of its own under NAME:1."""
        config = {"architecture": "amd64", "os": "linux", "config": {"User": user, "Labels": {"name": name}}}
        blob = self.put_blob(name, "application/vnd.oci.image.config.v1+json", compact(config))
        return self.put_manifest(name, "1", {"config": blob, "layers": []})

    def run(self, *command: "str | Path", stdin: bytes = b"") -> bytes:
        # Whatever cosign might ask of Sigstore's servers goes to the registry, which has nothing for it.
        here = f"http://{self.host}"
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.dir),
            "COSIGN_PASSWORD": "",
            "TUF_MIRROR": here,
            "HTTPS_PROXY": here,
            "HTTP_PROXY": here,
        }
        done = subprocess.run(
            command, input=stdin, cwd=self.dir, env=env, capture_output=True, timeout=120, check=False
        )
        if done.returncode:
            raise RuntimeError(f"{command}: {done.stderr.decode()}")
        return done.stdout

    def cosign(self, words: str) -> bytes:
        return self.run(cosign_program(), *words.split())

    def openssl(self, words: str, stdin: bytes = b"") -> bytes:
        return self.run("openssl", *words.split(), stdin=stdin)

    def sign(self, name: str, key: str, more: str = "", verb: str = "sign", bundle: bool = False) -> None:
        offline = f"--use-signing-config=false --tlog-upload=false --new-bundle-format={str(bundle).lower()}"
        self.cosign(f"{verb} --yes {offline} --key {key}.key {more} {self.host}/{name}:1")

    def new_key(self, name: str) -> str:
        self.cosign(f"generate-key-pair --output-key-prefix {name}")
        return self.read(f"{name}.pub")

    def new_authority(self, name: str) -> str:
        self.openssl(
            f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} "
            f"-keyout {name}.pem -out {name}.crt -addext keyUsage=critical,keyCertSign"
        )
        return self.read(f"{name}.crt")

    def certify(
        self, name: str, authority: str, subject: str, issuer: str, key: str = "ec -pkeyopt ec_paramgen_curve:P-256"
    ) -> None:
        """A certificate for code signing, with the extensions that Fulcio gives one."""
        self.openssl(
            f"req -x509 -newkey {key} -nodes -subj /CN={name} -keyout {name}.pem -out {name}.crt -days 1 "
            f"-CA {authority}.crt -CAkey {authority}.pem -addext basicConstraints=critical,CA:FALSE "
            f"-addext extendedKeyUsage=codeSigning -addext subjectAltName=email:{subject} "
            f"-addext 1.3.6.1.4.1.57264.1.1=DER:{issuer.encode().hex()}"
        )
        self.cosign(f"import-key-pair --yes --key {name}.pem --output-key-prefix {name}")

    def public_der(self, key: str) -> bytes:
        return self.openssl(f"pkey -in {key}.pem -pubout -outform DER")

    def notarize(self, name: str, image: dict, signer: str, signed: "dict | None" = None, stamp: Stamp = None) -> None:
        """A Notary signature of `signed` by an RSA-2048 key, attached to `image` under the tag for referrers."""

        def url_safe(data: bytes) -> str:
            return base64.urlsafe_b64encode(data).decode().rstrip("=")

        scheme, sort = "io.cncf.notary.signingScheme", "application/vnd.cncf.notary.signature"
        header = {
            "alg": "PS256",
            "cty": "application/vnd.cncf.notary.payload.v1+json",
            "crit": [scheme],
            scheme: "notary.x509",
        }
        protected, payload = url_safe(compact(header)), url_safe(compact({"targetArtifact": signed or image}))
        signature = self.openssl(
            f"dgst -sha256 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:32 -sign {signer}.pem",
            f"{protected}.{payload}".encode(),
        )
        chain = [b64(self.openssl(f"x509 -in {signer}.crt -outform DER"))]
        envelope = {
            "protected": protected,
            "payload": payload,
            "signature": url_safe(signature),
            "header": {"x5c": chain, **({"io.cncf.notary.timestampSignature": stamp(signature)} if stamp else {})},
        }
        layer = self.put_blob(name, "application/jose+json", compact(envelope))
        referrer = self.put_manifest(
            name, "", {"config": self.put_blob(name, sort, b"{}"), "layers": [layer], "subject": image}
        )
        self.put_manifest(name, image["digest"].replace(":", "-"), {"mediaType": INDEX, "manifests": [referrer]})
