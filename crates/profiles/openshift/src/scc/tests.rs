use wherry_object::{FieldErrors, Value, value, yaml};
use wherry_podsecurity::Level;
use wherry_views::{Edit, View};

use super::provider::MOST_PORT_FAULTS;
use super::validation::validate_constraints;
use super::{GROUPS, LEVEL, Provider, UID_RANGE, defaulting, level_of, order, standard_constraints};
use crate::api::{SecurityContextConstraints, SecurityContextConstraintsMut};

fn parse(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap().value
}

fn namespace() -> Value {
    let annotations = value!({(UID_RANGE): "1000/10", (GROUPS): "2000-2009", (LEVEL): "s0:c1,c0"});
    value!({"metadata": {"name": "team", "annotations": annotations}})
}

/// A standard SCC with some fields replaced.
fn scc(name: &str, fields: &str) -> Value {
    let mut scc = standard_constraints().into_iter().find(|scc| scc.name() == name).unwrap();
    for (field, value) in parse(&format!("{{{fields}}}")).entries() {
        scc.set(field.clone(), value);
    }
    scc
}

/// A pod with these fields in its spec and in the security context of its one container.
fn pod(spec: &str, context: &str) -> Value {
    let mut spec = parse(&format!("{{{spec}}}"));
    spec.set("containers", parse(&format!("[{{name: app, securityContext: {{{context}}}}}]")));
    value!({"spec": spec})
}

fn apply(scc: &Value, pod: &Value) -> Result<Value, FieldErrors> {
    Provider::new(scc, &namespace()).unwrap().apply(pod)
}

fn paths(errs: &FieldErrors) -> String {
    let paths = errs.iter().map(|error| error.path.as_str().rsplit(": ").next().unwrap());
    Vec::from_iter(paths).join(" ")
}

#[test]
fn restricted_v2_refuses_each_privilege_and_privileged_admits_it() {
    let cases = [
        ("", "privileged: true", ".containers[0].privileged"),
        ("", "allowPrivilegeEscalation: true", ".containers[0].allowPrivilegeEscalation"),
        ("", "capabilities: {add: [SYS_TIME]}", ".containers[0].capabilities.add"),
        ("", "runAsUser: 1010", ".containers[0].runAsUser"),
        ("", "seLinuxOptions: {level: 's0:c0,c1', type: spc_t}", ".containers[0].seLinuxOptions.type"),
        ("", "seLinuxOptions: {level: 's0:c2,c1'}", ".containers[0].seLinuxOptions.level"),
        (
            "",
            "seccompProfile: {type: Unconfined}",
            "metadata.annotations[container.seccomp.security.alpha.kubernetes.io/app]",
        ),
        ("hostNetwork: true", "", ".spec.hostNetwork .containers[0].hostNetwork"),
        ("hostPID: true", "", ".spec.hostPID .containers[0].hostPID"),
        ("hostIPC: true", "", ".spec.hostIPC .containers[0].hostIPC"),
        ("securityContext: {runAsUser: 0}", "", ".containers[0].runAsUser"),
        ("securityContext: {fsGroup: 2001}", "", ".spec.securityContext.fsGroup"),
        ("securityContext: {sysctls: [{name: kernel.msgmax}]}", "", "spec.securityContext.sysctls[0]"),
        ("volumes: [{name: a, emptyDir: {}}, {name: b, hostPath: {path: /}}]", "", ".spec.volumes[1]"),
        ("initContainers: [{securityContext: {privileged: true}}]", "", ".initContainers[0].privileged"),
        ("ephemeralContainers: [{securityContext: {privileged: true}}]", "", ".ephemeralContainers[0].privileged"),
    ];
    for (spec, context, expected) in cases {
        let pod = pod(spec, context);
        assert_eq!(paths(&apply(&scc("restricted-v2", ""), &pod).unwrap_err()), expected, "{pod}");
        assert!(apply(&scc("privileged", ""), &pod).is_ok(), "{pod}");
    }
}

#[test]
fn each_field_of_an_scc_has_its_rule() {
    let token = "volumes: [{projected: {sources: [{serviceAccountToken: {path: token}}]}}]";
    let other_token = "volumes: [{projected: {sources: [{serviceAccountToken: {path: token, audience: a}}]}}]";
    let flex = "volumes: [{flexVolume: {driver: a}}]";
    let sysctl = "securityContext: {sysctls: [{name: kernel.shm_rmid_forced}]}";
    let cases = [
        ("volumes: [secret]", token, "", ""),
        ("volumes: [secret]", other_token, "", ".spec.volumes[0]"),
        ("volumes: [emptyDir]", token, "", ".spec.volumes[0]"),
        ("allowedFlexVolumes: [{driver: a}]", flex, "", ""),
        ("allowedFlexVolumes: [{driver: b}]", flex, "", ".spec.volumes[0].flexVolume.driver"),
        ("forbiddenSysctls: ['kernel.*']", sysctl, "", "spec.securityContext.sysctls[0]"),
        ("userNamespaceLevel: RequirePodLevel", "hostUsers: false", "", ""),
        ("userNamespaceLevel: RequirePodLevel", "", "", ".spec.hostUsers"),
        ("readOnlyRootFilesystem: true", "", "", ""),
        ("readOnlyRootFilesystem: true", "", "readOnlyRootFilesystem: false", ".containers[0].readOnlyRootFilesystem"),
        ("runAsUser: {type: MustRunAs, uid: 7}", "", "runAsUser: 8", ".containers[0].runAsUser"),
        ("runAsUser: {type: MustRunAsNonRoot}", "", "runAsUser: 0", ".containers[0].runAsUser"),
        (
            "runAsUser: {type: MustRunAsNonRoot}",
            "securityContext: {runAsNonRoot: false}",
            "",
            ".containers[0].runAsNonRoot",
        ),
        ("supplementalGroups: {type: MustRunAs}", "securityContext: {supplementalGroups: [2009]}", "", ""),
        (
            "supplementalGroups: {type: MustRunAs}",
            "securityContext: {supplementalGroups: [2010]}",
            "",
            ".spec.securityContext.supplementalGroups",
        ),
        ("allowedCapabilities: null, defaultAddCapabilities: [CHOWN]", "", "capabilities: {add: [CHOWN]}", ""),
    ];
    for (fields, spec, context, expected) in cases {
        let errs = apply(&scc("privileged", fields), &pod(spec, context)).err().unwrap_or_default();
        assert_eq!(paths(&errs), expected, "{fields} on {spec} {context}");
    }
}

#[test]
fn an_scc_fills_in_what_a_container_leaves_open() {
    let v2 = "allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}";
    let cases = [
        ("restricted-v2", "", format!("{v2}, runAsNonRoot: true, runAsUser: 1000")),
        ("restricted-v2", "securityContext: {runAsUser: 1001, runAsNonRoot: true}", v2.into()),
        ("nonroot-v2", "", format!("{v2}, runAsNonRoot: true")),
        ("anyuid", "", "capabilities: {drop: [MKNOD]}".into()),
        ("privileged", "", String::new()),
    ];
    for (name, spec, expected) in cases {
        let admitted = apply(&scc(name, ""), &pod(spec, "")).unwrap();
        assert_eq!(admitted["spec"]["containers"], pod("", &expected)["spec"]["containers"], "{name} on {spec}");
    }
    let admitted = apply(&scc("restricted-v2", ""), &pod("", "")).unwrap();
    let expected = "{fsGroup: 2000, seLinuxOptions: {level: 's0:c1,c0'}, seccompProfile: {type: RuntimeDefault}}";
    assert_eq!(admitted["spec"]["securityContext"], parse(expected));
}

#[test]
fn host_ports_are_repeated_under_each_container_within_a_bound() {
    let faults = |containers: usize| {
        let containers = vec![value!({"ports": [{"hostPort": 80}]}); containers];
        apply(&scc("restricted", ""), &value!({"spec": {"containers": containers}})).unwrap_err().len()
    };
    assert_eq!([faults(3), faults(30_000)], [9, MOST_PORT_FAULTS]);
}

#[test]
fn a_strategy_that_cannot_be_used_is_named() {
    let bare = value!({"metadata": {"name": "team"}});
    let cases = [
        ("runAsUser: {type: MustRunAs}", "MustRunAs requires a UID"),
        ("runAsUser: {type: MustRunAsRange, uidRangeMin: 1}", "requires a UIDRangeMin and a UIDRangeMax"),
        ("runAsUser: {type: MustRunAsRange}", "unable to find annotation openshift.io/sa.scc.uid-range"),
        ("seLinuxContext: {type: MustRunAs}", "unable to find annotation openshift.io/sa.scc.mcs"),
        ("fsGroup: {type: Other}", "Unrecognized fsGroup strategy type Other"),
    ];
    for (fields, expected) in cases {
        let error = Provider::new(&scc("privileged", fields), &bare).err().unwrap();
        assert!(error.ends_with(expected), "{error}");
    }
}

#[test]
fn an_scc_that_contradicts_itself_is_refused() {
    let cases = [
        ("", ""),
        ("priority: -1", "priority"),
        ("runAsUser: {type: Other, uid: -1}", "runAsUser.uid runAsUser.type"),
        ("seLinuxContext: null", "seLinuxContext.type"),
        ("fsGroup: {type: MustRunAs, ranges: [{min: 2, max: -1}]}", "fsGroup.ranges[0].max fsGroup.ranges[0].min"),
        ("allowedCapabilities: [ALL]", "allowedCapabilities"),
        ("allowedCapabilities: ['*']", "requiredDropCapabilities"),
        ("defaultAllowPrivilegeEscalation: true", "defaultAllowPrivilegeEscalation"),
        ("volumes: [none, secret]", "volumes"),
        ("allowedFlexVolumes: [{driver: a}]", "allowedFlexVolumes"),
        ("volumes: [flexVolume], allowedFlexVolumes: [{driver: ''}]", "allowedFlexVolumes[0].driver"),
        ("forbiddenSysctls: ['*', 'a b']", "forbiddenSysctls[1] forbiddenSysctls.items"),
        ("allowedUnsafeSysctls: ['a.*'], forbiddenSysctls: [a.b]", "forbiddenSysctls[0]"),
    ];
    for (fields, expected) in cases {
        let mut errs = FieldErrors::new();
        validate_constraints(&mut errs, SecurityContextConstraints::of(&scc("restricted-v2", fields)));
        assert_eq!(paths(&errs), expected, "{fields}");
    }
}

#[test]
fn the_switch_for_host_folders_decides_on_host_path_volumes() {
    let cases = [
        ("{allowHostDirVolumePlugin: true}", "['*']"),
        ("{allowHostDirVolumePlugin: true, volumes: [secret]}", "[hostPath, secret]"),
        ("{volumes: [secret, hostPath]}", "[secret]"),
        ("{volumes: []}", "[none]"),
    ];
    for (given, expected) in cases {
        let mut scc = parse(given);
        defaulting::complete(&mut SecurityContextConstraintsMut::of(&mut scc));
        assert_eq!(scc["volumes"], parse(expected), "{given}");
    }
}

#[test]
fn an_scc_amounts_to_a_pod_security_level() {
    let cases = [
        ("restricted-v2", "", Level::Restricted),
        ("restricted", "", Level::Baseline),
        ("hostnetwork-v2", "", Level::Privileged),
        ("restricted-v2", "runAsUser: {type: RunAsAny}", Level::Baseline),
        ("restricted-v2", "allowedCapabilities: [CHOWN]", Level::Baseline),
        ("restricted-v2", "allowedCapabilities: [SYS_ADMIN]", Level::Privileged),
        ("restricted-v2", "allowedUnsafeSysctls: [kernel.msgmax]", Level::Privileged),
        ("restricted-v2", "seLinuxContext: {type: MustRunAs, seLinuxOptions: {type: spc_t}}", Level::Privileged),
    ];
    for (name, fields, expected) in cases {
        let scc = scc(name, fields);
        assert_eq!(level_of(&scc, &Provider::new(&scc, &namespace()).unwrap()), expected, "{name} with {fields}");
    }
}

#[test]
fn the_standard_constraints_have_their_known_points() {
    let all = standard_constraints();
    let points = Vec::from_iter(all.iter().map(SecurityContextConstraints::of).map(order::points));
    let expected = [
        154_950, 132_010, 132_010, 134_800, 135_020, 142_010, 144_800, 254_950, 284_950, 1_332_010, 1_334_800,
        1_434_800, 3_089_000,
    ];
    assert_eq!(points, expected);
}
