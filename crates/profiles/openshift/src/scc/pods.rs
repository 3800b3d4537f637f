//! An SCC's defaults and rules for the pod as a whole.

use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, FieldPath, Value};
use wherry_podsecurity::Version;
use wherry_views::core_v1::{
    ConfigMapProjection, DownwardAPIVolumeFile, Pod, PodMut, PodSpec, ProjectedVolumeSource, SELinuxOptions, Sysctl,
    Volume,
};
use wherry_views::{ListOf, Text, View};

use super::provider::{Ids, Provider};
use super::seccomp;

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
fn is_token_volume(projected: ProjectedVolumeSource<'_>) -> bool {
    let is_namespace = |file: DownwardAPIVolumeFile<'_>| {
        file.path() == "namespace" && file.field_ref().field_path() == "metadata.namespace"
    };
    projected.sources().iter().all(|source| {
        let token = source.service_account_token();
        (token.path() == "token" && token.audience().is_empty())
            || holds_only(source.config_map(), "kube-root-ca.crt", "ca.crt")
            || holds_only(source.config_map(), "openshift-service-ca.crt", "service-ca.crt")
            || (source.downward_api().is_set() && source.downward_api().items().iter().all(is_namespace))
    })
}

fn holds_only(config_map: ConfigMapProjection<'_>, name: &str, file: &str) -> bool {
    let first = config_map.items().item(0);
    config_map.name() == name && config_map.items().len() == 1 && first.key() == file && first.path() == file
}

/// With no ranges, any group will do.
fn check_groups(errs: &mut FieldErrors, path: &FieldPath, given: &Value, allowed: &[Ids]) {
    for group in given.items().iter().filter_map(Value::as_int) {
        if !allowed.is_empty() && !allowed.iter().any(|ids| ids.contains(&group)) {
            errs.invalid((path, given), format_args!("{group} is not an allowed group"));
        }
    }
}

/// The order of a level's categories does not matter.
fn level_parts(level: &str) -> (&str, Vec<&str>) {
    let (sensitivity, categories) = level.split_once(':').unwrap_or((level, ""));
    let mut categories = Vec::from_iter(categories.split(','));
    categories.sort_unstable();
    (sensitivity, categories)
}

impl Provider<'_> {
    pub(super) fn default_pod(&self, pod: &mut PodMut<'_>) {
        let mut spec = pod.spec().ensure();
        if let Some(ids) = self.supplemental_groups.first() {
            spec.security_context().ensure().supplemental_groups().default(vec![*ids.start()]);
        }
        if let Some(ids) = self.fs_groups.first() {
            spec.security_context().ensure().fs_group().default(*ids.start());
        }
        if let Some(options) = &self.selinux {
            spec.security_context().ensure().se_linux_options().default(options);
        }
        seccomp::default_pod(self.scc, pod);
    }

    pub(super) fn check_pod(&self, errs: &mut FieldErrors, pod: Pod<'_>, path: &FieldPath) {
        let spec = pod.spec().at(path);
        let context = spec.security_context();
        let path = &path.child("securityContext");
        check_groups(errs, &path.child("fsGroup"), &Value::from_iter(context.fs_group().opt()), &self.fs_groups);
        let groups = context.supplemental_groups().raw();
        check_groups(errs, &path.child("supplementalGroups"), groups, &self.supplemental_groups);
        seccomp::check_pod(errs, self.scc, pod);
        self.check_selinux(errs, context.se_linux_options(), path);
        self.check_host_network(errs, spec);
        self.check_host_pid_and_ipc(errs, spec);
        if self.scc.user_namespace_level() == "RequirePodLevel" && spec.host_users().opt() != Some(false) {
            errs.invalid((spec.host_users(), spec.host_users().raw()), "Host Users must be set to false");
        }
        self.check_sysctls(errs, context.sysctls());
        self.check_volume_types(errs, spec.volumes());
        self.check_flex_volumes(errs, spec.volumes());
    }

    pub(super) fn check_host_network(&self, errs: &mut FieldErrors, spec: PodSpec<'_>) {
        if spec.host_network().get() && !self.scc.allow_host_network().get() {
            errs.invalid(spec.host_network(), "Host network is not allowed to be used");
        }
    }

    pub(super) fn check_host_pid_and_ipc(&self, errs: &mut FieldErrors, spec: PodSpec<'_>) {
        if spec.host_pid().get() && !self.scc.allow_host_pid().get() {
            errs.invalid(spec.host_pid(), "Host PID is not allowed to be used");
        }
        if spec.host_ipc().get() && !self.scc.allow_host_ipc().get() {
            errs.invalid(spec.host_ipc(), "Host IPC is not allowed to be used");
        }
    }

    pub(super) fn check_selinux(&self, errs: &mut FieldErrors, given: SELinuxOptions<'_>, path: &FieldPath) {
        let Some(wanted) = self.selinux.as_ref().map(SELinuxOptions::of) else { return };
        let path = path.child("seLinuxOptions");
        let given = given.at(&path);
        if level_parts(given.level().get()) != level_parts(wanted.level().get()) {
            errs.invalid(given.level(), format_args!("must be {}", wanted.level()));
        }
        let parts = [(given.role(), wanted.role()), (given.type_(), wanted.type_()), (given.user(), wanted.user())];
        for (given, wanted) in parts {
            if given != wanted.get() {
                errs.invalid(given, format_args!("must be {wanted}"));
            }
        }
    }

    fn check_sysctls<'p>(&self, errs: &mut FieldErrors, sysctls: ListOf<'p, Sysctl<'p>>) {
        for (index, sysctl) in sysctls.iter().enumerate() {
            let name = sysctl.name().get();
            let covers = |pattern: Text<'_>| covers_sysctl(pattern.get(), name);
            let path = || FieldPath::new("spec.securityContext.sysctls").index(index);
            if self.scc.forbidden_sysctls().iter().any(covers) {
                errs.forbidden(path(), format_args!("sysctl {} is not allowed", Quoted(name)));
            } else if !wherry_podsecurity::is_safe_sysctl(name, Version::Latest)
                && !self.scc.allowed_unsafe_sysctls().iter().any(covers)
            {
                errs.forbidden(path(), format_args!("unsafe sysctl {} is not allowed", Quoted(name)));
            }
        }
    }

    fn allows_volume(&self, volume_type: &str) -> bool {
        self.scc.volumes().contains("*") || self.scc.volumes().contains(volume_type)
    }

    fn check_volume_types<'p>(&self, errs: &mut FieldErrors, volumes: ListOf<'p, Volume<'p>>) {
        for volume in volumes.iter() {
            let sources = volume.raw().entries().keys().filter(|key| *key != "name");
            for source in sources.map(|key| volume_type(key)) {
                let is_allowed = self.allows_volume(source)
                    || source == "projected" && self.allows_volume("secret") && is_token_volume(volume.projected());
                if !is_allowed {
                    errs.invalid((volume, source), format_args!("{source} volumes are not allowed to be used"));
                }
            }
        }
    }

    fn check_flex_volumes<'p>(&self, errs: &mut FieldErrors, volumes: ListOf<'p, Volume<'p>>) {
        let allowed = self.scc.allowed_flex_volumes();
        if allowed.is_empty() || !self.allows_volume("flexVolume") {
            return;
        }
        for volume in volumes.iter() {
            if let Some(driver) = volume.flex_volume().driver().opt()
                && !allowed.iter().any(|entry| entry.driver() == driver)
            {
                errs.invalid(volume.flex_volume().driver(), "Flexvolume driver is not allowed to be used");
            }
        }
    }
}
