//! The rules of a pod's spec, whether it stands in a pod or in a template.

use wherry_object::{Field, FieldErrors, Value, names, value};
use wherry_release::Release;
use wherry_validation::validate_labels;
use wherry_views::View;
use wherry_views::core_v1::{PodSpec, ResourceRequirements};

use super::allowances::Allowances;
use super::resources::{ResourceList, validate_container_resource_name, validate_requirements};
use super::scope::Scope;
use super::volumes::validate_volumes;
use super::{affinity, containers, network, operating_system, pod_resources, scheduling, security};
use crate::checks::{Seen, empty_or_well_formed, require, require_one_of, unset_or_well_formed, well_formed, within};

/// `pod_name` is absent for a template.
pub(super) fn validate_spec(errs: &mut FieldErrors, spec: PodSpec<'_>, pod_name: Option<&str>, allow: Allowances) {
    if !spec.termination_grace_period_seconds().is_set() {
        errs.required(spec.termination_grace_period_seconds(), "");
    }
    let volumes = validate_volumes(errs, spec, pod_name, allow);
    let scope = Scope { spec, allow, volumes, claims: validate_resource_claims(errs, spec) };
    containers::validate_containers(errs, &scope);
    super::restarts::validate_restart_policies(errs, spec, allow);
    pod_resources::validate_pod_resources(errs, &scope);
    network::validate_host_ports(errs, spec, pod_name.is_some());
    require_one_of(errs, spec.restart_policy(), &["Always", "OnFailure", "Never"]);
    require_one_of(errs, spec.dns_policy(), &["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    validate_labels(errs, spec.node_selector());
    security::validate_pod_security(errs, spec, allow);
    affinity::validate_affinity(errs, spec.affinity(), allow);
    network::validate_dns_config(errs, spec);
    for gate in spec.readiness_gates().iter() {
        well_formed(errs, gate.condition_type(), names::qualified_name);
    }
    scheduling::validate_scheduling_gates(errs, spec.scheduling_gates());
    scheduling::validate_spread_constraints(errs, spec.topology_spread_constraints(), allow);
    operating_system::validate_host_process(errs, spec, allow.privileged);
    security::validate_user_namespace(errs, spec);
    empty_or_well_formed(errs, spec.service_account_name(), names::dns1123_subdomain);
    empty_or_well_formed(errs, spec.node_name(), names::dns1123_subdomain);
    if spec.active_deadline_seconds().is_set() {
        within(errs, spec.active_deadline_seconds(), 1, i32::MAX.into());
    }
    empty_or_well_formed(errs, spec.hostname(), names::dns1123_label);
    network::validate_hostname_override(errs, spec);
    empty_or_well_formed(errs, spec.subdomain(), names::dns1123_label);
    scheduling::validate_tolerations(errs, allow.release, spec.tolerations());
    network::validate_host_aliases(errs, spec);
    empty_or_well_formed(errs, spec.priority_class_name(), names::dns1123_subdomain);
    unset_or_well_formed(errs, spec.runtime_class_name(), names::dns1123_subdomain);
    if spec.preemption_policy().is_set() {
        require_one_of(errs, spec.preemption_policy(), &["PreemptLowerPriority", "Never"]);
    }
    validate_overhead_in(errs, spec.overhead(), &scope);
    operating_system::validate_os(errs, spec);
    super::environment::validate_file_volumes(errs, spec);
}

/// Returns the names that containers may refer to.
fn validate_resource_claims<'a>(errs: &mut FieldErrors, spec: PodSpec<'a>) -> Seen<&'a str> {
    let mut known = Seen::new();
    for claim in spec.resource_claims().iter() {
        let name = claim.name();
        let direct = claim.resource_claim_name();
        let template = claim.resource_claim_template_name();
        if require(errs, name) {
            match known.insert(name.get()) {
                true => well_formed(errs, name, names::dns1123_label),
                false => errs.duplicate(name),
            }
        }
        match (direct.is_set(), template.is_set()) {
            (true, true) => errs
                .invalid(claim, "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified"),
            (false, false) => {
                errs.invalid(claim, "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`")
            }
            _ => {}
        }
        unset_or_well_formed(errs, direct, names::dns1123_subdomain);
        unset_or_well_formed(errs, template, names::dns1123_subdomain);
    }
    known
}

/// The overhead that a RuntimeClass gives its pods.
pub(crate) fn validate_overhead(errs: &mut FieldErrors, overhead: ResourceList<'_>) {
    let spec = PodSpec::of(Value::null());
    let allow = Allowances::of_new_objects(Release::default(), false);
    let scope = Scope { spec, allow, volumes: validate_volumes(errs, spec, None, allow), claims: Seen::new() };
    validate_overhead_in(errs, overhead, &scope);
}

fn validate_overhead_in(errs: &mut FieldErrors, overhead: ResourceList<'_>, scope: &Scope<'_>) {
    if !overhead.is_set() {
        return;
    }
    // Overhead obeys the rules of limits, and is reported as if it were some.
    let as_limits = value!({"limits": overhead.raw()});
    let path = overhead.field_path();
    let resources = ResourceRequirements::of(&as_limits).at(&path);
    validate_requirements(errs, resources, scope, |errs, amount, name| {
        validate_container_resource_name(errs, amount, name)
    });
}
