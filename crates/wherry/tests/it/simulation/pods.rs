use super::*;

const MAIN: &str = "status.containerStatuses.0";

#[test]
fn a_pod_is_ready_after_its_init_containers_and_goes_when_it_is_deleted() {
    let mut it = Simulation::new(1, &["--enable-admission-plugins=NodeRestriction", "--authorization-mode=RBAC"]);
    let init = "initContainers: [{name: proxy, image: p, restartPolicy: Always}, {name: migrate, image: m}]";
    let pod = it.pod("web", "{container: migrate, exitAfter: never}", init);
    let waiting = it.until(&pod, &format!("{MAIN}.state.waiting.reason: PodInitializing, status.phase: Pending"));
    assert_eq!(condition(&waiting, "Initialized")["message"], "containers with incomplete status: [migrate]");

    it.script(&pod, "{container: main, stopAfter: 300ms}");
    let running = it.until(&pod, "status.conditions.*.status: ['True', 'True', 'True', 'True', 'True']");
    assert_eq!(at(&running, "status.initContainerStatuses.*.started"), parse("[true, false]"));
    assert_eq!(at(&running, "status.podIP"), "240.0.0.2");
    assert_eq!(it.until_event("web", "Scheduled")["message"], "Successfully assigned default/web to simulated-0");

    it.patch(&pod, "metadata: {finalizers: [test.wherry.io/hold]}");
    it.delete(&pod);
    it.until(&pod, "status.phase: Succeeded, metadata.deletionGracePeriodSeconds: 0");
    it.patch(&pod, "metadata: {finalizers: null}");
    it.until_gone(&pod);
}

#[test]
fn a_task_completes_unless_its_script_fails_it_or_its_deadline_passes() {
    let mut it = Simulation::new(1, &[]);
    let sidecar = "restartPolicy: Never, initContainers: [{name: proxy, image: p, restartPolicy: Always}]";
    let late = it.pod("late", "exitAfter: never", "restartPolicy: Never, activeDeadlineSeconds: 1");
    let server = it.pod("server", "", "restartPolicy: Never, containers: [{name: main, image: nginx}]");
    let good = it.pod("good", "", sidecar);
    let bad = it.pod("bad", "{exitAfter: 50ms, exitCode: 137, reason: OOMKilled, message: why}", sidecar);
    let flaky = it.pod("flaky", "{exitCode: 1, times: 2, restartAfter: 100ms}", "restartPolicy: OnFailure");
    let unprepared = it.pod(
        "unprepared",
        "{container: first, exitCode: 2}",
        "restartPolicy: Never, initContainers: [{name: first, image: i}]",
    );
    it.until(&good, "status.phase: Succeeded, status.initContainerStatuses.0.state.terminated.exitCode: 0");
    let ended = it.until(&bad, &format!("status.phase: Failed, {MAIN}.state.terminated.exitCode: 137"));
    let state = at(&ended, &format!("{MAIN}.state.terminated"));
    assert_eq!([state["reason"].text(), state["message"].text()], ["OOMKilled", "why"]);
    it.until(&flaky, &format!("status.phase: Succeeded, {MAIN}.restartCount: 2"));
    it.until(&unprepared, &format!("status.phase: Failed, {MAIN}.state.waiting.reason: PodInitializing"));
    it.until(&late, "status.phase: Failed, status.reason: DeadlineExceeded");
    it.until_running(&server);
}

#[test]
fn a_namespaces_script_picks_by_image_and_a_new_image_mends_a_pod() {
    let mut it = Simulation::new(1, &[]);
    it.script("/api/v1/namespaces/default", "[{image: '*:crash', exitCode: 1}, {image: '*:typo', pullError: true}]");
    it.script("/api/v1/namespaces/kube-system", "{selector: app=test, image: '*:slow', readyAfter: never}");
    let pod = it.pod("web", "", "containers: [{name: main, image: 'app:typo'}]");
    it.until(&pod, &format!("status.phase: Pending, {MAIN}.state.waiting.reason: ImagePullBackOff"));
    let image = |tag| format!("spec: {{containers: [{{name: main, image: 'app:{tag}'}}]}}");
    it.patch(&pod, &image("crash"));
    it.until(&pod, &format!("{MAIN}.state.waiting.reason: CrashLoopBackOff, {MAIN}.restartCount: 1"));
    it.until_event("web", "BackOff");
    it.patch(&pod, &image("slow"));
    let slow = it.until(&pod, &format!("{MAIN}.started: true, {MAIN}.image: 'app:slow'"));
    assert_eq!(condition(&slow, "Ready")["message"], "containers with unready status: [main]");
    it.patch(&pod, &image("good"));
    it.until(&pod, &format!("{MAIN}.ready: true, {MAIN}.restartCount: 3, status.observedGeneration: 4"));
}

#[test]
fn a_readiness_gate_a_resize_and_an_ephemeral_container_take_effect() {
    let mut it = Simulation::new(1, &[]);
    let containers = |cpu| format!("containers: [{{name: main, image: i, resources: {{requests: {{cpu: '{cpu}'}}}}}}]");
    let pod = it.pod("web", "", &format!("readinessGates: [{{conditionType: test.io/in}}], {}", containers(1)));
    assert_eq!(condition(&it.until_running(&pod), "Ready")["reason"], "ReadinessGatesNotReady");
    it.patch(&format!("{pod}/status"), "status: {conditions: [{type: test.io/in, status: 'True'}]}");
    it.until(&pod, "status.conditions.3.type: Ready, status.conditions.3.status: 'True'");

    it.patch(&format!("{pod}/resize"), &format!("spec: {{{}}}", containers(99)));
    it.until(&pod, &format!("status.conditions.1.reason: Infeasible, {MAIN}.allocatedResources.cpu: '1'"));
    it.patch(&format!("{pod}/resize"), &format!("spec: {{{}}}", containers(2)));
    let resized = it.until(&pod, &format!("{MAIN}.resources.requests.cpu: '2', {MAIN}.restartCount: 0"));
    assert!(condition(&resized, "PodResizePending").is_null());

    it.patch(&format!("{pod}/ephemeralcontainers"), "spec: {ephemeralContainers: [{name: debug, image: d}]}");
    it.until(&pod, "status.ephemeralContainerStatuses.0.started: true");
}

#[test]
fn a_container_that_outlasts_its_grace_period_is_killed() {
    let mut it = Simulation::new(1, &[]);
    let pod = it.pod("web", "stopAfter: never", "terminationGracePeriodSeconds: 1");
    it.patch(&pod, "metadata: {finalizers: [test.wherry.io/hold]}");
    it.until_running(&pod);
    it.delete(&pod);
    it.until(&pod, &format!("status.phase: Failed, {MAIN}.state.terminated.exitCode: 137"));
}

#[test]
fn a_node_rejects_a_pod_that_was_assigned_to_it_and_does_not_fit() {
    let mut it = Simulation::new(1, &[]);
    let spec =
        "nodeName: simulated-0, containers: [{name: main, image: i, ports: [{containerPort: 80, hostPort: 80}]}]";
    let first = it.pod("first", "", spec);
    it.until_running(&first);
    let second = it.pod("second", "", spec);
    it.until(&second, "status.phase: Failed, status.reason: NodePorts");
    let large = it.pod("large", "", "nodeName: simulated-0, resources: {requests: {cpu: '99'}}");
    it.until(&large, "status.phase: Failed, status.reason: OutOfcpu");
}
