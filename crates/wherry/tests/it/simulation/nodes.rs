use tempfile::TempDir;

use super::*;

#[test]
fn a_lost_node_is_tainted_and_its_pods_are_evicted_once_they_stop_tolerating_that() {
    let mut it = Simulation::new(1, &[]);
    let (pod, node) = (it.pod("web", "", ""), format!("{NODES}/simulated-0"));
    it.until_running(&pod);
    it.script(&node, "lost: true");
    it.until(&node, "spec.taints.*.key: [node.kubernetes.io/unreachable, node.kubernetes.io/unreachable]");
    let unready = it.until(&pod, "status.conditions.2.type: Ready, status.conditions.2.status: 'False'");
    assert!(!unready.is_deleting());

    it.script(&node, "lost: 5m");
    let evicted = it.until(&pod, "metadata.deletionGracePeriodSeconds: 30, status.phase: Running");
    assert_eq!(condition(&evicted, "DisruptionTarget")["reason"], "DeletionByTaintManager");
    it.script(&node, "lost: false");
    it.until(&node, "spec.taints: null, status.conditions.3.status: 'True'");
    it.until_gone(&pod);
}

#[test]
fn the_pods_of_a_deleted_node_are_collected() {
    let mut it = Simulation::new(1, &[]);
    let pod = it.pod("web", "", "");
    it.patch(&pod, "metadata: {finalizers: [test.wherry.io/hold]}");
    it.until_running(&pod);
    it.delete(&format!("{NODES}/simulated-0"));
    let collected = it.until(&pod, "status.phase: Failed, metadata.deletionGracePeriodSeconds: 0");
    assert_eq!(condition(&collected, "DisruptionTarget")["reason"], "DeletionByPodGC");
}

#[test]
fn without_simulation_a_pod_on_a_missing_node_does_not_keep_its_namespace() {
    let mut it = Simulation::new(0, &["--profile=standard"]);
    let kept = it.pod("kept", "", "nodeName: gone");
    it.create("/api/v1/namespaces", "metadata: {name: shop}");
    it.until("/api/v1/namespaces/shop/serviceaccounts/default", "metadata.name: default");
    let spec = "{nodeName: gone, terminationGracePeriodSeconds: 1, containers: [{name: main, image: i}]}";
    it.create("/api/v1/namespaces/shop/pods", &format!("{{metadata: {{name: web}}, spec: {spec}}}"));
    it.delete("/api/v1/namespaces/shop");
    it.until_gone("/api/v1/namespaces/shop");
    assert_eq!(it.get(&kept)["status"]["phase"], "Pending");
    assert!(it.get(NODES)["items"].is_zero());
}

#[test]
fn nodes_and_pods_outlive_a_restart_and_others_nodes_are_left_alone() {
    let folder = TempDir::new().unwrap();
    let start = |flag| Simulation::of(Cluster::wherry_in(folder.path(), &[flag]));
    let mut it = start("--simulate-nodes=2");
    let foreign = it.create(NODES, "metadata: {name: foreign}");
    let stranger = it.pod("stranger", "", "nodeName: foreign");
    let [old, surplus] = [0, 1].map(|node| it.pod(&format!("on-{node}"), "", &format!("nodeName: simulated-{node}")));
    it.until_running(&surplus);
    let before = it.until_running(&old);
    drop(it);

    let mut it = start("--simulate-nodes=1");
    assert_eq!(at(&it.get(NODES), "items.*.metadata.name"), parse("[foreign, simulated-0]"));
    let new = it.pod("new", "", "");
    assert_ne!(it.until_running(&new)["status"]["podIP"], before["status"]["podIP"]);
    it.until_gone(&surplus);
    assert_eq!(it.get(&old), before);
    assert_eq!(it.get(&format!("{NODES}/foreign")), foreign);
    assert!(it.get(&stranger)["status"]["startTime"].is_null());
}

#[test]
fn a_load_balancer_and_a_pod_get_an_address_of_each_family() {
    let mut it = Simulation::new(1, &["--service-cluster-ip-range=10.96.0.0/16,fd00::/112"]);
    let services = "/api/v1/namespaces/default/services";
    let addresses = "clusterIP: 10.96.0.9, clusterIPs: [10.96.0.9, 'fd00::9']";
    let spec = "type: LoadBalancer, ports: [{port: 80}], ipFamilyPolicy: RequireDualStack";
    it.create(services, &format!("{{metadata: {{name: other}}, spec: {{{spec}, loadBalancerClass: test.io/own}}}}"));
    it.create(services, &format!("{{metadata: {{name: web}}, spec: {{{spec}, {addresses}}}}}"));
    it.until(&format!("{services}/web"), "status.loadBalancer.ingress.*.ip: [242.96.0.9, '2001:db8:f2::9']");
    assert!(it.get(&format!("{services}/other"))["status"]["loadBalancer"].is_zero());
    let pod = it.pod("web", "", "");
    it.until(&pod, "status.podIPs.*.ip: [240.0.0.2, '2001:db8:f0::2']");
}
