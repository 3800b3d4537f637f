use super::*;

const CLAIMS: &str = "/api/v1/namespaces/default/persistentvolumeclaims";
const VOLUMES: &str = "/api/v1/persistentvolumes";
const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";
const ONE_GIB: &str = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}";

impl Simulation {
    fn claim(&mut self, name: &str, more: &str) -> String {
        self.create(CLAIMS, &format!("{{metadata: {{name: {name}}}, spec: {{{ONE_GIB}, {more}}}}}"));
        format!("{CLAIMS}/{name}")
    }

    fn volume(&mut self, name: &str, size: &str, more: &str) -> String {
        let spec = format!("accessModes: [ReadWriteOnce], capacity: {{storage: {size}}}, hostPath: {{path: /{name}}}");
        self.create(VOLUMES, &format!("{{metadata: {{name: {name}}}, spec: {{{spec}, {more}}}}}"));
        let path = format!("{VOLUMES}/{name}");
        self.until(&path, "status.phase: Available");
        path
    }
}

#[test]
fn a_claim_of_the_default_class_is_provisioned_grows_and_takes_its_volume_along() {
    let mut it = Simulation::new(1, &[]);
    let claim = it.claim("data", "");
    let bound = it.until(&claim, "status.phase: Bound, spec.storageClassName: standard");
    it.patch(&claim, "spec: {resources: {requests: {storage: 2Gi}}}");
    it.until(&claim, "status.capacity.storage: 2Gi");
    it.delete(&claim);
    it.until_gone(&format!("{VOLUMES}/{}", bound["spec"]["volumeName"].text()));
}

#[test]
fn an_ephemeral_volume_lasts_as_long_as_its_pod() {
    let mut it = Simulation::new(1, &[]);
    let volumes = format!("volumes: [{{name: tmp, ephemeral: {{volumeClaimTemplate: {{spec: {{{ONE_GIB}}}}}}}}}]");
    let pod = it.pod("web", "", &volumes);
    it.until_running(&pod);
    assert_eq!(it.get(&format!("{CLAIMS}/web-tmp"))["status"]["phase"], "Bound");
    it.delete(&pod);
    it.until(VOLUMES, "items: []");
}

#[test]
fn a_claim_gets_the_smallest_volume_that_will_do_and_that_is_retained() {
    let mut it = Simulation::new(1, &[]);
    let [_, _, fitting] =
        [("large", "9Gi"), ("tiny", "1Mi"), ("fitting", "2Gi")].map(|(name, size)| it.volume(name, size, ""));
    let [first, second] = ["first", "second"].map(|name| {
        let claim = it.claim(name, "storageClassName: ''");
        it.until(&claim, "status.phase: Bound")["spec"]["volumeName"].clone()
    });
    assert_eq!([first.text(), second.text()], ["fitting", "large"]);
    it.delete(&format!("{CLAIMS}/first"));
    it.until(&fitting, "status.phase: Released");
    let third = it.claim("third", "storageClassName: ''");
    it.until_event("third", "FailedBinding");
    it.patch(&fitting, "spec: {claimRef: null}");
    it.until(&third, "status.phase: Bound, spec.volumeName: fitting");
}

#[test]
fn a_claim_that_waits_for_its_consumer_ends_up_where_its_pod_can_reach_it() {
    let mut it = Simulation::new(3, &[]);
    for (name, provisioner) in [("local", "kubernetes.io/no-provisioner"), ("zonal", "simulated.wherry.io")] {
        let class = format!("provisioner: {provisioner}, volumeBindingMode: WaitForFirstConsumer");
        it.create(CLASSES, &format!("{{metadata: {{name: {name}}}, {class}}}"));
        it.claim(name, &format!("storageClassName: {name}"));
        it.until_event(name, "WaitForFirstConsumer");
    }
    let term = "{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [simulated-2]}]}";
    it.volume(
        "disk",
        "1Gi",
        &format!("storageClassName: local, nodeAffinity: {{required: {{nodeSelectorTerms: [{term}]}}}}"),
    );
    let mount = |name| format!("{{name: {name}, persistentVolumeClaim: {{claimName: {name}}}}}");
    let first = it.pod("first", "", &format!("volumes: [{}, {}]", mount("local"), mount("zonal")));
    it.until(&first, "status.phase: Running, spec.nodeName: simulated-2");
    let second = it.pod("second", "", &format!("volumes: [{}]", mount("zonal")));
    it.until(&second, "status.phase: Running, spec.nodeName: simulated-2");
}
