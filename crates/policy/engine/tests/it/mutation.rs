use crate::support::{create_pod, parse, policy, with_case};

/// `before` and `after` are a pod's `spec`.
#[track_caller]
fn check(mutation: &str, before: &str, after: &str) {
    let policy = policy(&format!("mutate: {{{mutation}}}"));
    let mutated = with_case(&create_pod(before), |case| policy.mutate(&case));
    assert_eq!(mutated.object["spec"], parse(after), "{:?}", mutated.results);
}

#[test]
fn strategic_merge() {
    check("patchStrategicMerge: {spec: {hostname: a}}", "priority: 1", "{hostname: a, priority: 1}");
    check("patchStrategicMerge: {spec: {hostname: a}}", "hostname: b", "hostname: a");
    check("patchStrategicMerge: {spec: {hostname: null}}", "{hostname: b, priority: 1}", "priority: 1");
    check("patchStrategicMerge: {spec: {hostname: '{{ request.namespace }}'}}", "{}", "hostname: shop");
    check(
        "patchStrategicMerge: {spec: {containers: [{name: a, tty: true}]}}",
        "containers: [{name: a, image: x}]",
        "containers: [{name: a, image: x, tty: true}]",
    );
}

#[test]
fn anchors() {
    check("patchStrategicMerge: {spec: {+(hostname): a}}", "{}", "hostname: a");
    check("patchStrategicMerge: {spec: {+(hostname): a}}", "hostname: b", "hostname: b");
    check("patchStrategicMerge: {spec: {(hostname): a, priority: 1}}", "hostname: a", "{hostname: a, priority: 1}");
    check("patchStrategicMerge: {spec: {(hostname): a, priority: 1}}", "hostname: b", "hostname: b");
    check(
        "patchStrategicMerge: {spec: {containers: [{(image): 'x*', tty: true}]}}",
        "containers: [{name: a, image: x1}, {name: b, image: z}]",
        "containers: [{name: a, image: x1, tty: true}, {name: b, image: z}]",
    );
    check(
        "patchStrategicMerge: {spec: {containers: [{<(image): x}], priority: 1}}",
        "containers: [{name: a, image: x}]",
        "{containers: [{name: a, image: x}], priority: 1}",
    );
    check(
        "patchStrategicMerge: {spec: {containers: [{<(image): x}], priority: 1}}",
        "containers: [{name: a, image: z}]",
        "containers: [{name: a, image: z}]",
    );
}

#[test]
fn json_patches() {
    check("patchesJson6902: '[{op: add, path: /spec/a, value: 1}]'", "{}", "a: 1");
    check("patchesJson6902: '[{op: add, path: /spec/a/-, value: 2}]'", "a: [1]", "a: [1, 2]");
    check("patchesJson6902: '[{op: add, path: /spec/a/0, value: 2}]'", "a: [1]", "a: [2, 1]");
    check("patchesJson6902: '[{op: add, path: /spec/a~1b, value: 1}]'", "{}", "a/b: 1");
    check("patchesJson6902: '[{op: replace, path: /spec/a, value: 2}]'", "a: 1", "a: 2");
    check("patchesJson6902: '[{op: remove, path: /spec/a}]'", "{a: 1, b: 1}", "b: 1");
}

#[test]
fn loops() {
    check(
        r#"foreach: [{list: request.object.spec.a, patchesJson6902: '[{op: add, path: "/spec/a/{{elementIndex}}/c", value: 1}]'}]"#,
        "a: [b: 1, b: 2]",
        "a: [{b: 1, c: 1}, {b: 2, c: 1}]",
    );
    check(
        r#"foreach: [{list: request.object.spec.a, order: Descending, patchesJson6902: '[{op: remove, path: "/spec/a/{{elementIndex}}"}]'}]"#,
        "a: [b: 1, b: 2]",
        "a: []",
    );
}

#[test]
fn anchors_are_judged_for_each_element() {
    check(
        "patchStrategicMerge: {spec: {containers: [{(name): '*', +(workingDir): /srv}]}}",
        "containers: [{name: a, workingDir: /own}, {name: b}]",
        "containers: [{name: a, workingDir: /own}, {name: b, workingDir: /srv}]",
    );
    check(
        "patchStrategicMerge: {spec: {tolerations: [{(key): 'gpu*', effect: NoSchedule}]}}",
        "tolerations: [{key: cpu}, {key: gpu-a}]",
        "tolerations: [{key: cpu}, {key: gpu-a, effect: NoSchedule}]",
    );
}

#[test]
fn an_addition_makes_the_parents_under_a_negative_index() {
    check("patchesJson6902: '[{op: add, path: /spec/a/-1/b/-1, value: 1}]'", "{}", "a: [b: [1]]");
}

#[test]
fn additions_are_for_the_elements_that_are_meant_and_keep_their_order() {
    let both = "initContainers: [{name: a, tty: false}, {name: b}]";
    let in_list = |element: &str| format!("patchStrategicMerge: {{spec: {{initContainers: [{element}]}}}}");
    let each = in_list("{(name): '{{ element.name }}', +(tty): true}");
    let after = "initContainers: [{name: a, tty: false}, {name: b, tty: true}]";
    check(&format!("foreach: [{{list: request.object.spec.initContainers, {each}}}]"), both, after);
    check(&in_list("{name: b, +(tty): true}"), both, after);
    check(&in_list("{name: a, +(tty): true}"), both, both);
    check(&in_list("{name: c, +(tty): true}"), "{}", "initContainers: [{name: c, tty: true}]");
    check(
        "patchStrategicMerge: {spec: {tolerations: [{key: a, +(effect): x}]}}",
        "tolerations: [key: b, key: a, {key: a, effect: z}]",
        "tolerations: [key: b, {key: a, effect: x}, {key: a, effect: z}]",
    );
}

#[test]
fn a_port_that_is_changed_comes_first_unless_protocols_are_given() {
    let with = |ports: &str| format!("containers: [{{name: a, ports: [{ports}]}}]");
    let patch = format!("patchStrategicMerge: {{spec: {{{}}}}}", with("{containerPort: 2, name: b}"));
    check(&patch, &with("containerPort: 1, containerPort: 2"), &with("{containerPort: 2, name: b}, containerPort: 1"));
    check(
        &patch,
        &with("containerPort: 1, {containerPort: 2, protocol: TCP}"),
        &with("containerPort: 1, {containerPort: 2, name: b, protocol: TCP}"),
    );
}
