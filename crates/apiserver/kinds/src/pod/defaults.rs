use wherry_object::{Value, value};
use wherry_release::{Gate, Release};
use wherry_views::core_v1::{
    ContainerMut, ContainerStatusMut, DownwardAPIVolumeFileMut, HTTPGetActionMut, ObjectFieldSelectorMut, PodMut,
    PodSpecMut, PodStatusMut, ProbeMut, ResourceRequirementsMut, VolumeMut,
};
use wherry_views::meta_v1::ObjectMetaMut;
use wherry_views::{Edit, Slot, View};

use super::image::is_latest;
use super::pod_resources::default_pod_resources;
use super::resources::round_resource_list;
use crate::volume::default_claim_spec;
use crate::volume::sources::default_source;

const FILE_MODE: i64 = 0o644;

/// A pod gets more defaults than a template, which must stay as its author wrote it for its hash to hold.
pub(super) fn default_pod(release: Release, mut pod: PodMut<'_>) {
    drop_init_container_annotations(pod.metadata().ensure());
    default_status(pod.status().ensure());
    let mut spec = pod.spec().ensure();
    default_spec(release, spec.reborrow());
    spec.enable_service_links().default(true);
    if spec.view().termination_grace_period_seconds().get() < 0 {
        spec.termination_grace_period_seconds().set(1);
    }
    let host_network = spec.view().host_network().get();
    let mut complete = |mut container: ContainerMut<'_>| {
        request_the_limits(container.resources().ensure());
        if host_network {
            for mut port in container.ports().iter_mut() {
                let number = port.view().container_port().get();
                port.host_port().default(number);
            }
        }
    };
    spec.containers().for_each(&mut complete);
    spec.init_containers().for_each(complete);
    if release.has(Gate::PodLevelResources) {
        default_pod_resources(spec);
    }
}

/// These stood for init containers before there was a field, and old kubelets would still obey them.
pub(super) fn drop_init_container_annotations(mut metadata: ObjectMetaMut<'_>) {
    const KEYS: [&str; 4] = [
        "pod.alpha.kubernetes.io/init-containers",
        "pod.beta.kubernetes.io/init-containers",
        "pod.alpha.kubernetes.io/init-container-statuses",
        "pod.beta.kubernetes.io/init-container-statuses",
    ];
    if metadata.view().annotations().iter().any(|(key, _)| KEYS.contains(&key)) {
        KEYS.iter().for_each(|key| metadata.annotations().remove(key));
    }
}

pub(super) fn default_spec(release: Release, mut spec: PodSpecMut<'_>) {
    let view = spec.view();
    let account = view.service_account_name().if_set().unwrap_or(view.service_account()).raw().clone();
    if !account.is_null() {
        spec.service_account_name().set(&account);
        spec.service_account().set(account);
    }
    spec.dns_policy().default("ClusterFirst");
    spec.restart_policy().default("Always");
    spec.security_context().ensure();
    spec.termination_grace_period_seconds().default(30);
    spec.scheduler_name().default("default-scheduler");
    spec.volumes().for_each(|volume| default_volume(release, volume));
    spec.init_containers().for_each(default_container);
    spec.containers().for_each(default_container);
    spec.ephemeral_containers().for_each(|mut container| default_container(Edit::of(container.raw_mut())));
    round_resource_list(spec.overhead());
    spec.resources().if_set().into_iter().for_each(round_requirements);
}

fn default_status(mut status: PodStatusMut<'_>) {
    // The single address is the older field, so it wins.
    let view = status.view();
    let (single, first) = (view.pod_ip().raw().clone(), view.pod_ips().item(0).ip().raw().clone());
    if single.is_zero() {
        if !first.is_zero() {
            status.pod_ip().set(first);
        }
    } else if single != first {
        status.pod_ips().set(value!([{"ip": single}]));
    }
    let mut round = |mut container: ContainerStatusMut<'_>| {
        round_resource_list(container.allocated_resources());
        container.resources().if_set().into_iter().for_each(round_requirements);
    };
    status.init_container_statuses().for_each(&mut round);
    status.container_statuses().for_each(&mut round);
    status.ephemeral_container_statuses().for_each(round);
}

fn round_requirements(mut resources: ResourceRequirementsMut<'_>) {
    round_resource_list(resources.limits());
    round_resource_list(resources.requests());
}

fn request_the_limits(mut resources: ResourceRequirementsMut<'_>) {
    let limits = resources.view().limits().raw().clone();
    for (name, limit) in limits.entries() {
        if !resources.view().requests().contains_key(name) {
            resources.requests().insert(name.clone(), limit);
        }
    }
}

fn default_container(mut container: ContainerMut<'_>) {
    if container.view().image_pull_policy().is_empty() {
        let policy = if is_latest(container.view().image().get()) { "Always" } else { "IfNotPresent" };
        container.image_pull_policy().set(policy);
    }
    container.termination_message_path().default("/dev/termination-log");
    container.termination_message_policy().default("File");
    container.ports().for_each(|mut port| port.protocol().default("TCP"));
    for mut variable in container.env().iter_mut() {
        if let Some(mut source) = variable.value_from().if_set() {
            default_field_selector(source.field_ref());
            if let Some(mut file) = source.file_key_ref().if_set() {
                file.optional().default(false);
            }
        }
    }
    round_requirements(container.resources().ensure());
    container.liveness_probe().if_set().into_iter().for_each(default_probe);
    container.readiness_probe().if_set().into_iter().for_each(default_probe);
    container.startup_probe().if_set().into_iter().for_each(default_probe);
    if let Some(mut lifecycle) = container.lifecycle().if_set() {
        if let Some(mut handler) = lifecycle.post_start().if_set() {
            default_http_get(handler.http_get());
        }
        if let Some(mut handler) = lifecycle.pre_stop().if_set() {
            default_http_get(handler.http_get());
        }
    }
}

fn default_probe(mut probe: ProbeMut<'_>) {
    probe.timeout_seconds().default(1);
    probe.period_seconds().default(10);
    probe.success_threshold().default(1);
    probe.failure_threshold().default(3);
    default_http_get(probe.http_get());
    if let Some(mut grpc) = probe.grpc().if_set() {
        grpc.service().default("");
    }
}

fn default_http_get<'a>(action: Slot<'a, HTTPGetActionMut<'a>>) {
    if let Some(mut action) = action.if_set() {
        action.path().default("/");
        action.scheme().default("HTTP");
    }
}

fn default_field_selector<'a>(selector: Slot<'a, ObjectFieldSelectorMut<'a>>) {
    if let Some(mut selector) = selector.if_set() {
        selector.api_version().default("v1");
    }
}

fn default_volume(release: Release, mut volume: VolumeMut<'_>) {
    if volume.view().raw().entries().keys().all(|key| key == "name") {
        return volume.empty_dir().set(Value::empty_map());
    }
    if let Some(mut image) = volume.image().if_set().filter(|_| release.has(Gate::ImageVolume)) {
        let policy = if is_latest(image.view().reference().get()) { "Always" } else { "IfNotPresent" };
        image.pull_policy().default(policy);
    }
    let default_file = |mut file: DownwardAPIVolumeFileMut<'_>| default_field_selector(file.field_ref());
    if let Some(mut source) = volume.secret().if_set() {
        source.default_mode().default(FILE_MODE);
    }
    if let Some(mut source) = volume.config_map().if_set() {
        source.default_mode().default(FILE_MODE);
    }
    if let Some(mut source) = volume.downward_api().if_set() {
        source.default_mode().default(FILE_MODE);
        source.items().for_each(default_file);
    }
    if let Some(mut projected) = volume.projected().if_set() {
        projected.default_mode().default(FILE_MODE);
        for mut source in projected.sources().iter_mut() {
            if let Some(mut downward) = source.downward_api().if_set() {
                downward.items().for_each(default_file);
            }
            if let Some(mut token) = source.service_account_token().if_set() {
                token.expiration_seconds().default(3600);
            }
        }
    }
    if let Some(mut source) = volume.ephemeral().if_set()
        && let Some(mut template) = source.volume_claim_template().if_set()
    {
        default_claim_spec(template.spec().ensure());
    }
    default_source(volume);
}
