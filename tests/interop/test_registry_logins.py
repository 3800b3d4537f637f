"""Where the login for a registry comes from, and who may use it."""

import json
import os
from pathlib import Path
from unittest import mock

from image_support import (
    AdmissionTest,
    CommandTest,
    TokenGate,
    by_key,
    open_registry,
    pod,
    registry,
    serve,
    verifying,
    with_cel,
)
from signing import b64

setUpModule = open_registry
NO_LOGIN = "no pull secret covers it"


def with_login(**credentials: object) -> dict:
    return verifying(attestors=by_key("ours"), imageRegistryCredentials=credentials)


def install_helper(test: "AdmissionTest | CommandTest", **config: object) -> Path:
    """Sets up Docker's configuration and the helper `vault`. Gives the file in which that notes what it was asked."""
    asked = Path(registry.write("asked", ""))
    answer = json.dumps({"Username": "ci", "Secret": "secret"})
    script = f"#!/bin/sh\necho \"$1 $(cat)\" >> {asked}\necho '{answer}'\n"
    Path(registry.write("docker-credential-vault", script)).chmod(0o755)
    registry.write("config.json", json.dumps(config))
    environment = {"DOCKER_CONFIG": str(registry.dir), "PATH": f"{registry.dir}{os.pathsep}{os.environ['PATH']}"}
    test.enterContext(mock.patch.dict(os.environ, environment))
    return asked


class Command(CommandTest):
    def test_dockers_logins_are_used_only_when_asked_for(self) -> None:
        host = serve(self, TokenGate)
        registry.push("helped")
        registry.sign("helped", "ours")
        policy, private = with_login(providers=["default"]), pod("helped", host)
        asked = install_helper(self, credHelpers={host: "vault"})
        self.check(policy, private, NO_LOGIN)
        self.assertEqual(asked.read_text(), "")
        self.check(policy, private, "", "--registry")
        self.assertEqual(asked.read_text(), f"get {host}\n")

        for config, refusal in [
            ({"credsStore": "vault"}, ""),
            ({"auths": {host: {"auth": b64(b"ci:secret")}}}, ""),
            ({"credsStore": "absent"}, "docker-credential-absent failed"),
            ({"credsStore": "../vault"}, "its name is a path"),
        ]:
            install_helper(self, **config)
            self.check(policy, private, refusal, "--registry")


class Admission(AdmissionTest):
    flags = (*AdmissionTest.flags, "--enableCosignLogging")

    def setUp(self) -> None:
        self.asked = install_helper(self, credsStore="vault")
        super().setUp()
        self.host = serve(self, TokenGate)
        self.private = pod("private", self.host)

    def put_secret(self, namespace: str, name: str, password: str = "secret") -> None:
        self.ensure("Namespace", namespace)
        self.kubectl(
            f"-n {namespace} create secret docker-registry {name} --docker-server={self.host} "
            f"--docker-username=ci --docker-password={password}"
        )

    def restart(self, *flags: str) -> None:
        self.cluster.kill()
        self.cluster.flags += flags
        self.cluster.start()

    def test_a_policys_secrets(self) -> None:
        self.start("private", with_login(secrets=["pull"]))
        self.admit(self.private, NO_LOGIN)
        self.put_secret("kyverno", "pull")
        self.admit(self.private)
        log = "".join(path.read_text() for path in self.cluster.dir.glob("*.log"))
        self.assertIn(f"registry request GET http://{self.host}/token: 200", log)

        settings = {"credentials": {"secrets": ["pull"]}, "validationConfigurations": {"required": False}}
        reading = with_cel("true", **settings)
        reading["spec"]["validations"] = [{"expression": "image.GetMetadata(images.containers[0]).tag == '1'"}]
        reading["spec"]["validationConfigurations"] |= {"mutateDigest": False, "verifyDigest": False}
        self.replace(reading)
        self.admit(self.private)

        self.replace(with_login(secrets=["kyverno/pull"]))
        self.admit(self.private)
        self.replace(with_login(secrets=["kyverno/pull"]) | {"kind": "Policy"})
        self.admit(self.private, "cannot read a pull secret from namespace kyverno")
        self.put_secret("default", "own")
        self.kubectl("create role reader --verb=get --resource=secrets")
        self.kubectl("create rolebinding reader --role=reader --serviceaccount=kyverno:kyverno-admission-controller")
        self.replace(with_login(secrets=["default/own"]) | {"kind": "Policy"})
        self.admit(self.private)

    def test_a_pods_secrets(self) -> None:
        def pulling(name: str, *secrets: str) -> dict:
            value = pod(name, self.host)
            value["spec"]["imagePullSecrets"] = [{"name": secret} for secret in secrets]
            return value

        self.start("private", with_login())
        registry.push("public")
        registry.sign("public", "ours")
        self.put_secret("default", "right")
        self.put_secret("default", "stale", "expired")
        self.put_secret("kyverno", "foreign")
        by_cel = with_cel("verifyImageSignatures(image, [attestors.ours]) > 0")
        for policy in (with_login(), with_login() | {"kind": "Policy"}, by_cel):
            self.replace(policy)
            self.admit(pulling("private", "absent", "stale", "right"))
            self.admit(pulling("private"), NO_LOGIN)
            self.admit(pulling("private", "stale"), "to each login")
            self.admit(pulling("private", "kyverno/foreign"), NO_LOGIN)
            self.admit(pulling("public", "stale"))

        self.replace()
        self.kubectl("create role author --verb=* --resource=policies.kyverno.io,pods")
        self.kubectl("create rolebinding author --role=author --user=author")
        self.kubectl("--as=author create -f -", stdin=json.dumps(with_login() | {"kind": "Policy"}))
        self.admit(pulling("private", "right"), NO_LOGIN)

    def test_only_the_server_names_a_helper(self) -> None:
        self.start("private", with_login(secrets=["naming"]))
        self.ensure("Namespace", "kyverno")
        naming = json.dumps({"auths": {}, "credsStore": "vault", "credHelpers": {self.host: "vault"}})
        self.kubectl("-n kyverno create secret generic naming", f"--from-literal=.dockerconfigjson={naming}")
        self.admit(self.private, NO_LOGIN)
        self.assertIn("Unsupported value", self.create(with_login(providers=["vault"]), code=1))
        self.replace(with_login(providers=["default"]) | {"kind": "Policy"})
        self.admit(self.private, NO_LOGIN)
        self.assertEqual(self.asked.read_text(), "")

        self.replace(with_login(providers=["amazon", "default"]))
        self.admit(self.private)
        self.replace(with_login())
        self.admit(self.private, NO_LOGIN)

        self.restart("--registryCredentialHelpers=default,google,amazon,azure,github")
        self.ensure("ServiceAccount", "default")
        self.replace(with_login())
        self.admit(self.private)
        self.replace(with_login() | {"kind": "Policy"})
        self.admit(self.private, NO_LOGIN)
