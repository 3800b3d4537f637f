//! The objects that kube-controller-manager would create for a workload.

use wherry_object::{Value, value};

/// Stands for the hash of a template, which is as long.
const HASH: &str = "5d4f8b9c7d";
const MOST_PODS: i64 = 1000;

/// The controller's service account, and where the pod's template is.
pub fn controller_of(workload: &Value) -> Option<(&'static str, &'static str)> {
    let account = match (workload.api_version(), workload.kind()) {
        ("batch/v1", "CronJob") => return Some(("cronjob-controller", "spec.jobTemplate.spec.template")),
        ("batch/v1", "Job") => "job-controller",
        ("apps/v1", "Deployment") => "deployment-controller",
        ("apps/v1", "ReplicaSet") => "replicaset-controller",
        ("apps/v1", "StatefulSet") => "statefulset-controller",
        ("apps/v1", "DaemonSet") => "daemon-set-controller",
        ("v1", "ReplicationController") => "replication-controller",
        _ => return None,
    };
    Some((account, "spec.template"))
}

/// For a stored workload. One pod stands for all, unless `every_pod` counts.
pub fn children(workload: &Value, every_pod: bool) -> Vec<Value> {
    let (spec, name) = (&workload["spec"], workload.name());
    let wanted =
        spec["replicas"].as_int().or(spec["parallelism"].as_int()).filter(|_| every_pod).unwrap_or(1).min(MOST_PODS);
    match workload.kind() {
        "Deployment" => vec![replica_set(workload)],
        "CronJob" => vec![child(workload, ("batch/v1", "Job"), &spec["jobTemplate"], Some(format!("{name}-29000000")))],
        "StatefulSet" => (0..wanted).flat_map(|ordinal| member(workload, ordinal)).collect(),
        _ => (0..wanted).map(|_| child(workload, ("v1", "Pod"), &spec["template"], None)).collect(),
    }
}

fn child(owner: &Value, (api_version, kind): (&str, &str), template: &Value, name: Option<String>) -> Value {
    let mut metadata = template.metadata().clone();
    metadata.make_map().retain(|key, _| ["labels", "annotations", "finalizers"].contains(&key.as_str()));
    match name {
        Some(name) => metadata.set("name", name),
        None => metadata.set("generateName", format!("{}-", owner.name())),
    }
    let reference = value!({
        "apiVersion": owner.api_version(), "kind": owner.kind(), "name": owner.name(), "uid": owner.uid(),
        "controller": true, "blockOwnerDeletion": true,
    });
    metadata.set("namespace", owner.namespace());
    metadata.set("ownerReferences", value!([reference]));
    value!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": &template["spec"]})
}

fn replica_set(deployment: &Value) -> Value {
    let mut spec = deployment["spec"].clone();
    spec.make_map().retain(|key, _| ["replicas", "minReadySeconds", "selector", "template"].contains(&key.as_str()));
    spec.entry("selector").entry("matchLabels").set("pod-template-hash", HASH);
    spec.entry("template").entry("metadata").entry("labels").set("pod-template-hash", HASH);
    let template = value!({"metadata": {"labels": &spec["template"]["metadata"]["labels"]}, "spec": &spec});
    child(deployment, ("apps/v1", "ReplicaSet"), &template, Some(format!("{:.242}-{HASH}", deployment.name())))
}

/// A StatefulSet's claims for one pod, and the pod.
fn member(set: &Value, ordinal: i64) -> Vec<Value> {
    let (spec, name, mut made) = (&set["spec"], format!("{}-{ordinal}", set.name()), Vec::new());
    let mut pod = child(set, ("v1", "Pod"), &spec["template"], Some(name.clone()));
    let labels = pod.entry("metadata").entry("labels");
    labels.set("statefulset.kubernetes.io/pod-name", &*name);
    labels.set("controller-revision-hash", format!("{}-{HASH}", set.name()));
    pod.entry("spec").set("hostname", &*name);
    pod.entry("spec").set("subdomain", &spec["serviceName"]);
    for template in spec["volumeClaimTemplates"].items() {
        let mut claim =
            child(set, ("v1", "PersistentVolumeClaim"), template, Some(format!("{}-{name}", template.name())));
        claim.metadata_mut().remove("ownerReferences");
        for (key, label) in spec["selector"]["matchLabels"].entries().iter() {
            claim.entry("metadata").entry("labels").set(key.clone(), label);
        }
        let volume = value!({"name": template.name(), "persistentVolumeClaim": {"claimName": claim.name()}});
        let others = pod["spec"]["volumes"].items().iter().filter(|it| it["name"] != template.name()).cloned();
        let volumes = Value::from_iter(others.chain([volume]));
        pod.entry("spec").set("volumes", volumes);
        made.push(claim);
    }
    made.push(pod);
    made
}
