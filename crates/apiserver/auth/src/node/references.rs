//! The objects that a kubelet needs in order to run a pod or mount a volume.

use wherry_object::{Str, Value, format_str};
use wherry_store::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Secret,
    ConfigMap,
    Claim,
    Volume,
    ResourceClaim,
    ServiceAccount,
}

/// Volume sources that keep their credentials under `secretRef`.
const SOURCES_WITH_SECRET: [&str; 7] = ["cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"];

/// What a pod earns its node in its own namespace.
pub(super) fn of_pod(pod: &Value) -> Vec<(Kind, Str)> {
    // A node writes its own mirror pods, so they must earn it nothing.
    if pod.annotations().contains_key("kubernetes.io/config.mirror") {
        return Vec::new();
    }
    named_by(pod)
}

/// Which of `serviceaccounts`, `secrets` and `configmaps` a pod refers to, in that order.
pub fn kinds_referred_to(pod: &Value) -> impl Iterator<Item = &'static str> {
    let named = named_by(pod);
    let kinds = [(Kind::ServiceAccount, "serviceaccounts"), (Kind::Secret, "secrets"), (Kind::ConfigMap, "configmaps")];
    kinds.into_iter().filter(move |(kind, _)| named.iter().any(|(other, _)| other == kind)).map(|(_, plural)| plural)
}

fn named_by(pod: &Value) -> Vec<(Kind, Str)> {
    let (spec, status) = (&pod["spec"], &pod["status"]);
    let mut found = Vec::new();
    let mut add = |kind, name: &Value| found.extend(name.as_str().map(|name| (kind, Str::from(name))));

    add(Kind::ServiceAccount, &spec["serviceAccountName"]);
    spec["imagePullSecrets"].items().iter().for_each(|secret| add(Kind::Secret, &secret["name"]));
    for container in ["initContainers", "containers", "ephemeralContainers"].iter().flat_map(|list| spec[*list].items())
    {
        for source in container["envFrom"].items() {
            add(Kind::Secret, &source["secretRef"]["name"]);
            add(Kind::ConfigMap, &source["configMapRef"]["name"]);
        }
        for variable in container["env"].items() {
            add(Kind::Secret, &variable["valueFrom"]["secretKeyRef"]["name"]);
            add(Kind::ConfigMap, &variable["valueFrom"]["configMapKeyRef"]["name"]);
        }
    }
    for volume in spec["volumes"].items() {
        add(Kind::Secret, &volume["secret"]["secretName"]);
        add(Kind::Secret, &volume["azureFile"]["secretName"]);
        add(Kind::Secret, &volume["csi"]["nodePublishSecretRef"]["name"]);
        SOURCES_WITH_SECRET.iter().for_each(|source| add(Kind::Secret, &volume[*source]["secretRef"]["name"]));
        add(Kind::ConfigMap, &volume["configMap"]["name"]);
        for source in volume["projected"]["sources"].items() {
            add(Kind::Secret, &source["secret"]["name"]);
            add(Kind::ConfigMap, &source["configMap"]["name"]);
        }
        add(Kind::Claim, &volume["persistentVolumeClaim"]["claimName"]);
        if !volume["ephemeral"].is_null() {
            add(Kind::Claim, &format_str!("{}-{}", pod.name(), volume["name"].text()).into());
        }
    }
    for claim in spec["resourceClaims"].items() {
        let generated = status["resourceClaimStatuses"].items().iter().find(|made| made["name"] == claim["name"]);
        let named = generated.filter(|_| claim["resourceClaimName"].is_null()).unwrap_or(claim);
        add(Kind::ResourceClaim, &named["resourceClaimName"]);
    }
    add(Kind::ResourceClaim, &status["extendedResourceClaimStatus"]["resourceClaimName"]);
    found
}

/// A PersistentVolume itself, and the secrets that the node needs for it. Those of CSI controllers are not among them.
pub(super) fn of_volume(volume: &Value) -> Vec<(Kind, Key)> {
    let spec = &volume["spec"];
    let secret = |namespace: &Value, name: &Value| {
        let namespace = Some(namespace.text()).filter(|own| !own.is_empty());
        Some((Kind::Secret, Key::new(namespace.unwrap_or(spec["claimRef"]["namespace"].text()), name.as_str()?)))
    };
    let in_tree = SOURCES_WITH_SECRET.map(|source| &spec[source]["secretRef"]);
    let csi = ["nodePublishSecretRef", "nodeStageSecretRef", "nodeExpandSecretRef"].map(|field| &spec["csi"][field]);
    (in_tree.into_iter().chain(csi))
        .filter_map(|reference| secret(&reference["namespace"], &reference["name"]))
        .chain(secret(&spec["azureFile"]["secretNamespace"], &spec["azureFile"]["secretName"]))
        .chain([(Kind::Volume, Key::new("", volume.name()))])
        .collect()
}
