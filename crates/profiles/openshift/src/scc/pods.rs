//! An SCC's defaults and rules for the pod as a whole.

use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, FieldPath, Value, value};
use wherry_podsecurity::Version;

use super::provider::Provider;
use super::seccomp;
use crate::{is_true, lists, texts};

/// The pod's field, the SCC's, and what the refusal calls it.
pub(super) const HOST_NAMESPACES: [(&str, &str, &str); 3] = [
    ("hostNetwork", "allowHostNetwork", "network"),
    ("hostPID", "allowHostPID", "PID"),
    ("hostIPC", "allowHostIPC", "IPC"),
];

/// What SCCs call a volume source.
pub(super) fn volume_type(source: &str) -> &str {
    match source {
        "cephfs" => "cephFS",
        "storageos" => "storageOS",
        "vsphereVolume" => "vsphere",
        other => other,
    }
}

pub(super) fn covers_sysctl(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

/// Whether a projected volume holds no more than the token volume that every pod is given.
fn is_token_volume(projected: &Value) -> bool {
    projected["sources"].items().iter().all(|source| {
        let (token, certificates, facts) =
            (&source["serviceAccountToken"], &source["configMap"], &source["downwardAPI"]);
        let holds_only = |name: &str, file: &str| {
            certificates["name"] == name
                && matches!(certificates["items"].items(), [item] if item["key"] == file && item["path"] == file)
        };
        let is_namespace =
            |item: &Value| item["path"] == "namespace" && item["fieldRef"]["fieldPath"] == "metadata.namespace";
        (token["path"] == "token" && token["audience"].is_zero())
            || holds_only("kube-root-ca.crt", "ca.crt")
            || holds_only("openshift-service-ca.crt", "service-ca.crt")
            || (!facts.is_null() && facts["items"].items().iter().all(is_namespace))
    })
}

/// The order of a level's categories does not matter.
fn level_parts(level: &str) -> (&str, Vec<&str>) {
    let (sensitivity, categories) = level.split_once(':').unwrap_or((level, ""));
    let mut categories = Vec::from_iter(categories.split(','));
    categories.sort_unstable();
    (sensitivity, categories)
}

impl Provider<'_> {
    pub(super) fn default_pod(&self, pod: &mut Value) {
        let defaults = [
            ("supplementalGroups", self.supplemental_groups.first().map(|ids| value!([*ids.start()]))),
            ("fsGroup", self.fs_groups.first().map(|ids| (*ids.start()).into())),
            ("seLinuxOptions", Some(self.selinux.clone()).filter(|options| !options.is_null())),
        ];
        for (field, default) in defaults {
            if let Some(default) = default.filter(|_| pod["spec"]["securityContext"][field].is_null()) {
                pod.entry("spec").entry("securityContext").set(field, default);
            }
        }
        seccomp::default_pod(self.scc, pod);
    }

    pub(super) fn check_pod(&self, errs: &mut FieldErrors, pod: &Value, path: &FieldPath) {
        let (spec, context) = (&pod["spec"], &pod["spec"]["securityContext"]);
        let fs_group = Value::from_iter(context.get("fsGroup"));
        for (field, given, allowed) in [
            ("fsGroup", &fs_group, &self.fs_groups),
            ("supplementalGroups", &context["supplementalGroups"], &self.supplemental_groups),
        ] {
            let groups = given.items().iter().filter_map(Value::as_int);
            for group in groups.filter(|group| !allowed.is_empty() && !allowed.iter().any(|ids| ids.contains(group))) {
                errs.invalid((path.child(field), given), format_args!("{group} is not an allowed group"));
            }
        }
        seccomp::check_pod(errs, self.scc, pod);
        self.check_selinux(errs, &context["seLinuxOptions"], path);
        self.check_host_namespaces(errs, spec, path, &HOST_NAMESPACES);
        if self.scc["userNamespaceLevel"] == "RequirePodLevel" && spec["hostUsers"].as_bool() != Some(false) {
            errs.invalid((path.child("hostUsers"), &spec["hostUsers"]), "Host Users must be set to false");
        }
        self.check_sysctls(errs, &context["sysctls"]);
        self.check_volumes(errs, spec["volumes"].items(), path);
    }

    pub(super) fn check_host_namespaces(
        &self,
        errs: &mut FieldErrors,
        spec: &Value,
        path: &FieldPath,
        which: &[(&str, &str, &str)],
    ) {
        for (field, _, noun) in
            which.iter().filter(|(field, switch, _)| is_true(&spec[*field]) && !is_true(&self.scc[*switch]))
        {
            errs.invalid((path.child(field), true), format_args!("Host {noun} is not allowed to be used"));
        }
    }

    pub(super) fn check_selinux(&self, errs: &mut FieldErrors, options: &Value, path: &FieldPath) {
        for field in ["level", "role", "type", "user"].into_iter().filter(|_| !self.selinux.is_null()) {
            let (given, wanted) = (options[field].text(), self.selinux[field].text());
            if given != wanted && (field != "level" || level_parts(given) != level_parts(wanted)) {
                errs.invalid((path.child("seLinuxOptions").child(field), given), format_args!("must be {wanted}"));
            }
        }
    }

    fn check_sysctls(&self, errs: &mut FieldErrors, sysctls: &Value) {
        for (index, name) in sysctls.items().iter().map(|sysctl| sysctl["name"].text()).enumerate() {
            let is_in = |field: &str| texts(&self.scc[field]).any(|pattern| covers_sysctl(pattern, name));
            let path = || FieldPath::new("pod.spec.securityContext.sysctls").index(index);
            if is_in("forbiddenSysctls") {
                errs.forbidden(path(), format_args!("sysctl {} is not allowed", Quoted(name)));
            } else if !wherry_podsecurity::is_safe_sysctl(name, Version::Latest) && !is_in("allowedUnsafeSysctls") {
                errs.forbidden(path(), format_args!("unsafe sysctl {} is not allowed", Quoted(name)));
            }
        }
    }

    fn check_volumes(&self, errs: &mut FieldErrors, volumes: &[Value], path: &FieldPath) {
        let allows = |source: &str| lists(&self.scc["volumes"], "*") || lists(&self.scc["volumes"], source);
        for (index, volume) in volumes.iter().enumerate() {
            let sources = volume.entries().keys().filter(|key| *key != "name").map(|key| volume_type(key));
            let is_token =
                |source: &str| source == "projected" && allows("secret") && is_token_volume(&volume["projected"]);
            for source in sources.filter(|source| !allows(source) && !is_token(source)) {
                errs.invalid(
                    (FieldPath::new("spec.volumes").index(index), source),
                    format_args!("{source} volumes are not allowed to be used"),
                );
            }
        }
        let drivers = self.scc["allowedFlexVolumes"].items();
        for (index, driver) in volumes.iter().map(|volume| &volume["flexVolume"]["driver"]).enumerate() {
            if !driver.is_null()
                && !drivers.is_empty()
                && allows("flexVolume")
                && drivers.iter().all(|it| it["driver"] != *driver)
            {
                errs.invalid(
                    (path.child("volumes").index(index).child("driver"), driver),
                    "Flexvolume driver is not allowed to be used",
                );
            }
        }
    }
}
