"""Sigstore's services as keys in a folder: what Fulcio, a certificate log, Rekor 1 and 2, a timestamp authority and a
TUF repository would sign is signed here with openssl."""

import base64
import hashlib
import json
import time

from signing import INDEX, Registry, b64, compact

ISSUER = "https://login.example.com"
BUNDLE = "application/vnd.dev.sigstore.bundle.v0.3+json"
IN_TOTO = "application/vnd.in-toto+json"
SIGNING = "https://sigstore.dev/cosign/sign/v1"
REKOR_2 = "log.example.com"
FULCIO = "1.3.6.1.4.1.57264.1"
HOUR = 3600


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def sized(width: int, data: bytes) -> bytes:
    return len(data).to_bytes(width) + data


def statement(digest: str, predicate_type: str = SIGNING) -> bytes:
    subject = {"digest": {"sha256": digest.removeprefix("sha256:")}}
    return compact({"_type": "https://in-toto.io/Statement/v1", "subject": [subject], "predicateType": predicate_type})


def encoded_envelope(payload: bytes) -> bytes:
    return f"DSSEv1 {len(IN_TOTO)} {IN_TOTO} {len(payload)} ".encode() + payload


class Sigstore:
    """Its signer is dev@example.com, whose certificate has an SCT and is valid from `start` for an hour."""

    def __init__(self, registry: Registry, name: str, start: float, timestamp_key: str = "") -> None:
        self.registry, self.name, self.start = registry, name, int(start)
        for key in ("ca", "ct", "rekor", "rekor2", "tsa-root", "tsa", "dev"):
            algorithm = timestamp_key if key == "tsa" and timestamp_key else "EC -pkeyopt ec_paramgen_curve:P-256"
            registry.openssl(f"genpkey -algorithm {algorithm} -out {name}-{key}.pem")
        authority = "basicConstraints=critical,CA:TRUE\nkeyUsage=critical,keyCertSign"
        always = (self.start - 100 * HOUR, self.start + 100 * HOUR)
        self.issue("ca", "ca", always, authority)
        self.issue("tsa-root", "tsa-root", always, authority)
        self.issue("tsa", "tsa-root", always, "extendedKeyUsage=critical,timeStamping")
        self.issue_signer()

    def issue(self, key: str, by: str, period: tuple[int, int], extensions: str) -> None:
        own, issuer = f"{self.name}-{key}", f"{self.name}-{by}"
        self.registry.write("index", "")
        self.registry.write("serial", sha256(own.encode())[:8].hex())
        self.registry.write(
            "ca.cnf",
            "[ca]\ndefault_ca=own\n[own]\ndatabase=index\nserial=serial\nnew_certs_dir=.\ndefault_md=sha256\n"
            f"policy=names\nx509_extensions=added\n[names]\ncommonName=supplied\n[added]\n{extensions}\n",
        )
        self.registry.openssl(f"req -new -key {own}.pem -subj /CN={own} -out request")
        start, end = (time.strftime("%y%m%d%H%M%SZ", time.gmtime(moment)) for moment in period)
        self.registry.openssl(
            f"ca -batch -notext -config ca.cnf -in request -out {own}.crt -startdate {start} -enddate {end} "
            f"-keyfile {issuer}.pem " + ("-selfsign" if key == by else f"-cert {issuer}.crt")
        )

    def issue_signer(self) -> None:
        period = (self.start, self.start + HOUR)
        extensions = (
            "extendedKeyUsage=codeSigning\nsubjectAltName=email:dev@example.com\n"
            f"{FULCIO}.8=ASN1:UTF8String:{ISSUER}\n{FULCIO}.5=DER:{b'acme/web'.hex()}"
        )
        self.issue("dev", "ca", period, extensions)
        self.registry.openssl(f"asn1parse -in {self.name}-dev.crt -strparse 4 -noout -out body")
        body = (self.registry.dir / "body").read_bytes()
        moment = (self.start * 1000).to_bytes(8)
        signed = b"\0\0" + moment + b"\0\1" + sha256(self.public("ca")) + sized(3, body) + b"\0\0"
        sct = b"\0" + sha256(self.public("ct")) + moment + b"\0\0\4\3" + sized(2, self.sign("ct", signed))
        listed = sized(2, sized(2, sct)).hex()
        self.issue("dev", "ca", period, f"{extensions}\n1.3.6.1.4.1.11129.2.4.2=ASN1:FORMAT:HEX,OCTETSTRING:{listed}")

    def sign(self, key: str, message: bytes) -> bytes:
        return self.registry.openssl(f"dgst -sha256 -sign {self.name}-{key}.pem", message)

    def public(self, key: str) -> bytes:
        return self.registry.public_der(f"{self.name}-{key}")

    def public_pem(self, key: str) -> str:
        return self.registry.openssl(f"pkey -in {self.name}-{key}.pem -pubout").decode()

    def pem(self, *keys: str) -> str:
        return "".join(self.registry.read(f"{self.name}-{key}.crt") for key in keys)

    def raw(self, key: str) -> dict:
        return {"rawBytes": "".join(self.pem(key).splitlines()[1:-1])}

    def trusted_root(self, **replaced: list) -> str:
        def log(key: str) -> dict:
            return {"baseUrl": f"https://{REKOR_2}", "publicKey": {"rawBytes": b64(self.public(key))}}

        return json.dumps(
            {
                "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
                "certificateAuthorities": [{"certChain": {"certificates": [self.raw("ca")]}}],
                "timestampAuthorities": [{"certChain": {"certificates": [self.raw("tsa"), self.raw("tsa-root")]}}],
                "tlogs": [log("rekor"), log("rekor2")],
                "ctlogs": [log("ct")],
                **replaced,
            }
        )

    def timestamp(self, signature: bytes, only_token: bool = False) -> str:
        """An RFC 3161 answer, of the present time."""
        (self.registry.dir / "stamped").write_bytes(signature)
        self.registry.write(
            "tsa.cnf",
            "[tsa]\ndefault_tsa=own\n[own]\nserial=tsa-serial\nsigner_digest=sha256\ndefault_policy=1.2.3.4.5\n"
            "digests=sha256\ness_cert_id_alg=sha256\n",
        )
        self.registry.openssl("ts -query -data stamped -sha256 -cert -out query")
        own = f"{self.name}-tsa"
        words = f"ts -reply -config tsa.cnf -queryfile query -signer {own}.crt -inkey {own}.pem"
        return b64(self.registry.openssl(words + " -token_out" * only_token))

    def promise(self, body: dict) -> dict:
        record = {
            "body": b64(compact(body)),
            "integratedTime": self.start + 1,
            "logID": sha256(self.public("rekor")).hex(),
            "logIndex": 1,
        }
        return {"SignedEntryTimestamp": b64(self.sign("rekor", compact(record))), "Payload": record}

    def entry(self, log: str, body: dict) -> dict:
        """The second of a tree's two leaves."""
        sibling = sha256(b"\0first")
        root = sha256(b"\1" + sibling + sha256(b"\0" + compact(body)))
        note = f"{REKOR_2}\n2\n{b64(root)}\n"
        log_id = sha256(self.public(log))
        checkpoint = f"{note}\n\u2014 {REKOR_2} {b64(log_id[:4] + self.sign(log, note.encode()))}\n"
        return {
            "logIndex": "1",
            "logId": {"keyId": b64(log_id)},
            "kindVersion": {"kind": body["kind"], "version": body["apiVersion"]},
            "canonicalizedBody": b64(compact(body)),
            "inclusionProof": {
                "logIndex": "1",
                "treeSize": "2",
                "rootHash": b64(root),
                "hashes": [b64(sibling)],
                "checkpoint": {"envelope": checkpoint},
            },
        }

    def bundle(self, digest: str, rekor: int, stamped_by: "Sigstore | None" = None) -> dict:
        """`rekor` is the log's version, or 0 for none."""
        payload = statement(digest)
        signature = self.sign("dev", encoded_envelope(payload))
        material: dict = {"certificate": self.raw("dev")}
        if rekor == 1:
            hashed = {"algorithm": "sha256", "value": sha256(payload).hex()}
            signed = {"signature": b64(signature), "verifier": b64(self.pem("dev").encode())}
            spec = {"envelopeHash": hashed, "payloadHash": hashed, "signatures": [signed]}
            body = {"apiVersion": "0.0.1", "kind": "dsse", "spec": spec}
            promise = {"signedEntryTimestamp": self.promise(body)["SignedEntryTimestamp"]}
            entry = self.entry("rekor", body) | {"integratedTime": str(self.start + 1), "inclusionPromise": promise}
            material["tlogEntries"] = [entry]
        if rekor == 2:
            verifier = {"keyDetails": "PKIX_ECDSA_P256_SHA_256", "x509Certificate": self.raw("dev")}
            logged = {
                "data": {"algorithm": "SHA2_256", "digest": b64(sha256(encoded_envelope(payload)))},
                "signature": {"content": b64(signature), "verifier": verifier},
            }
            body = {"apiVersion": "0.0.2", "kind": "hashedrekord", "spec": {"hashedRekordV002": logged}}
            material["tlogEntries"] = [self.entry("rekor2", body)]
        if stamped_by:
            stamps = [{"signedTimestamp": stamped_by.timestamp(signature)}]
            material["timestampVerificationData"] = {"rfc3161Timestamps": stamps}
        envelope = {"payloadType": IN_TOTO, "payload": b64(payload), "signatures": [{"sig": b64(signature)}]}
        return {"mediaType": BUNDLE, "verificationMaterial": material, "dsseEnvelope": envelope}

    def attach(self, name: str, image: dict, bundle: dict) -> None:
        layer = self.registry.put_blob(name, BUNDLE, compact(bundle))
        config = self.registry.put_blob(name, "application/vnd.oci.empty.v1+json", b"{}")
        referrer = self.registry.put_manifest(name, "", {"config": config, "layers": [layer], "subject": image})
        index = {"mediaType": INDEX, "manifests": [referrer]}
        self.registry.put_manifest(name, image["digest"].replace(":", "-"), index)

    def put_tagged(self, name: str, digest: str, ending: str, layer: dict, notes: dict) -> None:
        notes = {"dev.sigstore.cosign/certificate": self.pem("dev"), **notes}
        config = self.registry.put_blob(name, "application/vnd.oci.image.config.v1+json", b"{}")
        manifest = {"config": config, "layers": [layer | {"annotations": notes}]}
        self.registry.put_manifest(name, f"{digest.replace(':', '-')}.{ending}", manifest)

    def sign_under_tag(self, name: str, digest: str, logged: bool = True, stamped_by: "Sigstore | None" = None) -> None:
        """As cosign 2 stores a signature."""
        payload = compact({"critical": {"image": {"docker-manifest-digest": digest}}})
        signature = b64(self.sign("dev", payload))
        notes = {"dev.cosignproject.cosign/signature": signature}
        if logged:
            spec = {
                "data": {"hash": {"algorithm": "sha256", "value": sha256(payload).hex()}},
                "signature": {"content": signature, "publicKey": {"content": b64(self.pem("dev").encode())}},
            }
            promise = self.promise({"apiVersion": "0.0.1", "kind": "hashedrekord", "spec": spec})
            notes["dev.sigstore.cosign/bundle"] = json.dumps(promise)
        if stamped_by:
            stamp = stamped_by.timestamp(base64.b64decode(signature))
            notes["dev.sigstore.cosign/rfc3161timestamp"] = json.dumps({"SignedRFC3161Timestamp": stamp})
        layer = self.registry.put_blob(name, "application/vnd.dev.cosign.simplesigning.v1+json", payload)
        self.put_tagged(name, digest, "sig", layer, notes)

    def attest_under_tag(self, name: str, digest: str, predicate_type: str) -> None:
        """As cosign 1 stores an attestation, with an `intoto` 0.0.1 entry."""
        payload = statement(digest, predicate_type)
        signatures = [{"sig": b64(self.sign("dev", encoded_envelope(payload)))}]
        envelope = compact({"payloadType": IN_TOTO, "payload": b64(payload), "signatures": signatures})
        content = {"payloadHash": {"algorithm": "sha256", "value": sha256(payload).hex()}}
        spec = {"content": content, "publicKey": b64(self.pem("dev").encode())}
        promise = self.promise({"apiVersion": "0.0.1", "kind": "intoto", "spec": spec})
        layer = self.registry.put_blob(name, "application/vnd.dsse.envelope.v1+json", envelope)
        self.put_tagged(name, digest, "att", layer, {"dev.sigstore.cosign/bundle": json.dumps(promise)})

    def tuf_files(self, trusted_root: str, lifetime: int = HOUR) -> dict[str, bytes]:
        """A repository by its paths. Its root is rotated from the key `ca` to `ct`, which signs the rest."""

        def role(kind: str, version: int, signers: list[str], lasts: int = HOUR, **fields: object) -> bytes:
            expires = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + lasts))
            signed = {"_type": kind, "spec_version": "1.0.0", "version": version, "expires": expires, **fields}
            canonical = compact(signed).replace(b"\\n", b"\n")
            signatures = [{"keyid": key, "sig": self.sign(key, canonical).hex()} for key in signers]
            return compact({"signed": signed, "signatures": signatures})

        def root(version: int, keys: list[str]) -> bytes:
            key = {"keytype": "ecdsa", "scheme": "ecdsa-sha2-nistp256", "keyval": {"public": self.public_pem(keys[-1])}}
            kinds = ("root", "timestamp", "snapshot", "targets")
            roles = {kind: {"keyids": keys[-1:], "threshold": 1} for kind in kinds}
            return role("root", version, keys, keys={keys[-1]: key}, roles=roles, consistent_snapshot=True)

        target = trusted_root.encode()
        listed = {"length": len(target), "hashes": {"sha256": sha256(target).hex()}}
        return {
            "1.root.json": root(1, ["ca"]),
            "2.root.json": root(2, ["ca", "ct"]),
            "timestamp.json": role("timestamp", 1, ["ct"], lifetime, meta={"snapshot.json": {"version": 1}}),
            "1.snapshot.json": role("snapshot", 1, ["ct"], meta={"targets.json": {"version": 1}}),
            "1.targets.json": role("targets", 1, ["ct"], targets={"trusted_root.json": listed}),
            f"targets/{sha256(target).hex()}.trusted_root.json": target,
        }
