"""Creates, watches, patches and deletes through the official Python client. Runs in an environment that has it."""

from kubernetes import client, config, watch  # type: ignore[import-not-found]


def main() -> None:
    config.load_kube_config()
    core = client.CoreV1Api()
    since = core.list_namespaced_config_map("default").metadata.resource_version
    core.create_namespaced_config_map("default", client.V1ConfigMap(metadata={"name": "tide"}, data={"level": "low"}))
    core.patch_namespaced_config_map("tide", "default", {"data": {"level": "high"}})
    core.delete_namespaced_config_map("tide", "default")
    for event in watch.Watch().stream(core.list_namespaced_config_map, "default", resource_version=since):
        print(event["type"], event["object"].data["level"])
        if event["type"] == "DELETED":
            break
    try:
        core.read_namespaced_config_map("tide", "default")
    except client.ApiException as error:
        print(error.status)


if __name__ == "__main__":
    main()
