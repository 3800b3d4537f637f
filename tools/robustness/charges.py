"""Creates that several quotas count, and what a kube-apiserver on the same etcd shows of those quotas."""

import collections
import contextlib
import json
import random
import time

from cluster import ADMIN_TOKEN
from harness.api import Api

NAMESPACE = "/api/v1/namespaces/charged"
QUOTAS = f"{NAMESPACE}/resourcequotas"
SECRETS = f"{NAMESPACE}/secrets"


def set_up(api: Api, *limits: int) -> None:
    """One quota for each limit, with the status that a controller would give it."""
    api.namespace("charged")
    for number, limit in enumerate(limits):
        hard = {"secrets": str(limit)}
        quota = api.must("POST", QUOTAS, {"metadata": {"name": f"q{number}"}, "spec": {"hard": hard}})
        api.must("PUT", f"{QUOTAS}/q{number}/status", {**quota, "status": {"hard": hard, "used": {"secrets": "0"}}})


def used(api: Api) -> list[int]:
    amounts = (quota["status"]["used"]["secrets"] for quota in api.must("GET", QUOTAS)["items"])
    return [int(amount.replace("k", "000")) for amount in amounts]


class Charges:
    def __init__(self, api: Api) -> None:
        set_up(api, 999_999, 999_999, 999_999)
        self.changed: dict[str, set[str]] = collections.defaultdict(set)

    def create(self, api: Api, *_: object) -> None:
        api.call("POST", SECRETS, {"metadata": {"generateName": "s"}})
        time.sleep(0.1)

    def watch(self, api: Api, _: random.Random, memory: dict) -> None:
        path = f"{QUOTAS}?watch=1&timeoutSeconds=1&resourceVersion={memory.get('after', '0')}"
        api.connection.request("GET", path, headers={"Authorization": f"Bearer {ADMIN_TOKEN}"})
        for event in map(json.loads, api.connection.getresponse()):
            if event.get("type") == "MODIFIED":
                metadata = event["object"]["metadata"]
                self.changed[metadata["resourceVersion"]].add(metadata["name"])
                memory["after"] = metadata["resourceVersion"]
            elif event.get("type") != "ADDED":
                memory.clear()

    def violations(self, api: Api) -> list[str]:
        """For when the creates have ended. A charge may stay if etcd was compacted before it could be taken back."""
        found = [f"revision {at} changed {sorted(names)}" for at, names in self.changed.items() if len(names) > 1]
        if not self.changed:
            found.append("kube-apiserver showed no change of a quota")
        with contextlib.closing(api.connection):
            count, usage = len(api.must("GET", SECRETS)["items"]), used(api)
        if min(usage) < count:
            found.append(f"the quotas count {usage} of {count} Secrets")
        return found
