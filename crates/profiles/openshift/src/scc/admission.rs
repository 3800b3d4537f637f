//! Chooses the SCC of a pod.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_admission::CompletesTemplates;
use wherry_auth::User;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{FieldError, GroupResource, Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_registry::{Call, Registry};
use wherry_release::Version;
use wherry_views::core_v1::{Pod, PodMut};
use wherry_views::{Edit, View};

use super::{COLLECTION, Constraints, Provider, is_usable};
use crate::api::SecurityContextConstraints;
use crate::plugins::{is_run_level, namespace_of};

const CHOSEN: &str = "openshift.io/scc";
const REQUIRED: &str = "openshift.io/required-scc";
const SUBJECT_TYPE: &str = "security.openshift.io/validated-scc-subject-type";
const REFUSAL: &str = "unable to validate against any security context constraint";
const OLDER_WOULD_DO: &str = "no access to scc/restricted: Forbidden: the pod fails to validate against the `restricted-v2` security context constraint, but would validate successfully against the `restricted` security context constraint";

/// What an SCC may fill in and still be chosen.
#[derive(Clone, Copy, PartialEq)]
enum Freedom {
    Anything,
    EphemeralContainers,
    Nothing,
}

fn annotation<'a>(pod: &'a Value, key: &str) -> &'a str {
    pod.annotations().get(key).map_or("", Value::text)
}

fn is_exempt(call: &Call<'_>, pod: &Value) -> bool {
    Pod::of(pod).spec().os().name() == "windows" || is_run_level(call)
}

/// The garbage collector and the network plugin must be able to write any pod.
fn changes_only_bookkeeping(pod: &Value, old: &Value) -> bool {
    let essence = |pod: &Value| {
        let mut annotations = pod.annotations().clone();
        annotations.remove("k8s.ovn.org/pod-networks");
        (pod["spec"].clone(), pod.labels().clone(), annotations)
    };
    essence(pod) == essence(old)
}

fn changes_only_gates(pod: &Value, old: &Value) -> bool {
    let mut gated = pod.clone();
    gated.entry("spec").copy_from(&old["spec"], "schedulingGates");
    changes_only_bookkeeping(&gated, old)
}

fn is_4_21(call: &Call<'_>) -> bool {
    call.registry.release.version() <= Version::V1_34
}

/// OpenShift 4.21 has some fields in the wrong place.
fn path_in_4_21(path: &str) -> String {
    match path.split_once(": .spec.") {
        None if path.starts_with("provider ") => path.into(),
        None => format!("pod.{path}"),
        Some((_, field)) if field.starts_with("securityContext") => path.into(),
        Some((_, field)) if field.ends_with(']') => format!("spec.{field}"),
        Some((provider, field)) => format!("{provider}: .spec.securityContext.{}", field.replace(".flexVolume", "")),
    }
}

fn describe(call: &Call<'_>, error: &FieldError) -> String {
    if is_4_21(call) { format!("{}: {}", path_in_4_21(error.path.as_str()), error.body()) } else { error.to_string() }
}

impl Constraints {
    /// The SCCs to try for a pod, with the one named `first` in front.
    fn candidates(&self, pod: &Value, first: &str) -> Result<Vec<Value>, String> {
        let required = annotation(pod, REQUIRED);
        let mut candidates = self.in_order();
        candidates.retain(|scc| required.is_empty() || scc.name() == required);
        candidates.sort_by_key(|scc| scc.name() != first);
        if !candidates.is_empty() {
            Ok(candidates)
        } else if required.is_empty() {
            Err("no SecurityContextConstraints found in cluster".into())
        } else {
            let name = Quoted(required);
            Err(format!("failed to retrieve the required SCC {name}: {COLLECTION} {name} not found"))
        }
    }

    /// The pod as the first SCC that will do leaves it, or what to refuse it with.
    async fn choose(&self, call: &Call<'_>, pod: &Value, freedom: Freedom, first: &str) -> Result<Value, String> {
        let candidates = self.candidates(pod, first)?;
        let namespace = namespace_of(call).map_err(|error| error.to_string())?;
        let providers = candidates.iter().map(|scc| Provider::new(scc, &namespace)).collect::<Result<Vec<_>, _>>()?;
        // As in OpenShift, the account does not count as `system:authenticated` here.
        let account_name = Pod::of(pod).spec().service_account_name().opt();
        let account = account_name.map(|name| User::of_account(call.namespace, name));
        let mut faults = Vec::new();
        let mut is_older_enough = false;
        for provider in &providers {
            let Some(subject) = subject_type(call, provider.scc.raw(), account.as_ref()).await else {
                let name = Quoted(provider.name());
                faults.push(format!("provider {name}: Forbidden: not usable by user or serviceaccount"));
                is_older_enough |= provider.name() == "restricted" && provider.apply(pod).is_ok();
                continue;
            };
            match provider.apply(pod) {
                Err(errs) => faults.extend(errs.iter().map(|error| describe(call, error))),
                Ok(mut admitted) if freedom.allows(pod, &admitted) => {
                    let mut editing = PodMut::of(&mut admitted);
                    let mut metadata = editing.metadata().ensure();
                    metadata.annotations().insert(CHOSEN, provider.name());
                    metadata.annotations().insert(SUBJECT_TYPE, subject);
                    return Ok(admitted);
                }
                Ok(_) => {}
            }
        }
        if is_older_enough && providers.iter().any(|provider| provider.name() == "restricted-v2") {
            faults.push(OLDER_WOULD_DO.into());
        }
        let is_final_check = !first.is_empty();
        Err(format!("{REFUSAL}: {}", if is_final_check { gofmt::slice(faults) } else { gofmt::aggregate(faults) }))
    }
}

/// Who may use the SCC, if anyone: the pod's service account, or else the caller.
async fn subject_type(call: &Call<'_>, scc: &Value, account: Option<&User>) -> Option<&'static str> {
    if let Some(account) = account
        && is_usable(call.registry, scc, account, call.namespace).await
    {
        Some("serviceaccount")
    } else if is_usable(call.registry, scc, call.user, call.namespace).await {
        Some("user")
    } else {
        None
    }
}

impl Freedom {
    fn allows(self, pod: &Value, defaulted: &Value) -> bool {
        match self {
            Freedom::Anything => true,
            Freedom::Nothing => defaulted == pod,
            Freedom::EphemeralContainers => {
                without_ephemeral_containers(defaulted) == without_ephemeral_containers(pod)
            }
        }
    }
}

fn without_ephemeral_containers(pod: &Value) -> Value {
    let mut rest = pod.clone();
    PodMut::of(&mut rest).spec().ensure().ephemeral_containers().clear();
    rest
}

/// The SCC that allows least and still admits the pod, whoever may use it.
pub fn narrowest_constraint(registry: &Registry, namespace: &str, pod: &Value) -> Option<String> {
    let namespace = crate::find(&registry.store, "namespaces", namespace);
    let mut all = Constraints::new(&registry.store).in_order();
    all.sort_by_key(|scc| super::order::points(SecurityContextConstraints::of(scc)));
    let admits = |scc: &&Value| Provider::new(scc, &namespace).is_ok_and(|provider| provider.apply(pod).is_ok());
    all.iter().find(admits).map(|scc| scc.name().into())
}

#[async_trait]
impl CompletesTemplates for Constraints {
    /// As the template's own account would create the pod. A template that no SCC takes stays as it is.
    async fn complete(&self, call: &Call<'_>, template: &Value) -> Value {
        let mut pod = template.clone();
        PodMut::of(&mut pod).spec().ensure().service_account_name().default("default");
        let account =
            User::of_account(call.namespace, Pod::of(&pod).spec().service_account_name().get()).authenticated();
        let mut completed = template.clone();
        if Pod::of(&pod).spec().os().name() != "windows"
            && let Ok(admitted) = self.choose(&Call { user: &account, ..*call }, &pod, Freedom::Anything, "").await
        {
            completed.copy_from(&admitted, "spec");
        }
        completed
    }
}

pub(crate) struct SecurityContextConstraint(pub Arc<Constraints>);

fn is_ignored(attempt: &Attempt<'_>, pod: &Value) -> bool {
    is_exempt(&attempt.call, pod) || attempt.old.is_some_and(|old| changes_only_bookkeeping(pod, old))
}

#[async_trait]
impl Plugin for SecurityContextConstraint {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        matches!(attempt.operation, Operation::Create | Operation::Update)
            && attempt.concerns("", "pods")
            && !matches!(attempt.call.subresource_name(), "status" | "binding" | "eviction")
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.mutates(attempt)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        let freedom = match attempt.old {
            _ if is_ignored(attempt, pod) => return Ok(()),
            None => Freedom::Anything,
            // OpenShift means to let this through, but its second look still judges the pod.
            Some(old) if !is_4_21(&attempt.call) && changes_only_gates(pod, old) => return Ok(()),
            Some(old) if annotation(old, REQUIRED) != annotation(pod, REQUIRED) => {
                let cause = format!("invalid change of required security context constraint annotation: {REQUIRED}");
                return Err(attempt.forbidden(pod, cause));
            }
            Some(_) if attempt.call.subresource_name() == "ephemeralcontainers" => Freedom::EphemeralContainers,
            Some(_) => Freedom::Nothing,
        };
        *pod = self.0.choose(&attempt.call, pod, freedom, "").await.map_err(|cause| attempt.forbidden(pod, cause))?;
        Ok(())
    }

    /// Webhooks have run since, so the pod is judged again.
    async fn validate(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<(), Status> {
        if is_ignored(attempt, pod) {
            return Ok(());
        }
        let required = annotation(pod, REQUIRED);
        let chosen = annotation(pod, CHOSEN);
        if !required.is_empty() && required != chosen {
            let cause = format!("required scc/{required} does not match the suggested scc/{chosen}");
            return Err(attempt.forbidden(pod, cause));
        }
        let admitted = self
            .0
            .choose(&attempt.call, pod, Freedom::Nothing, chosen)
            .await
            .map_err(|cause| attempt.forbidden(pod, cause))?;
        attempt
            .call
            .notes
            .annotate("securitycontextconstraints.admission.openshift.io/chosen", annotation(&admitted, CHOSEN));
        Ok(())
    }
}

/// Nobody gets into a pod that they could not have created.
#[allow(clippy::upper_case_acronyms, reason = "the plugin's name")]
pub(crate) struct SCCExecRestrictions(pub Arc<Constraints>);

#[async_trait]
impl Plugin for SCCExecRestrictions {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.concerns("", "pods") && matches!(attempt.call.subresource_name(), "exec" | "attach")
    }

    async fn validate(&self, attempt: &Attempt<'_>, _: &Value) -> Result<(), Status> {
        let call = &attempt.call;
        let stored = call.registry.store.collection("pods").get(call.namespace, call.name);
        let pod = stored.ok_or_else(|| Status::not_found(&GroupResource::new("", "pods"), call.name))?.parse();
        if is_exempt(call, &pod) {
            return Ok(());
        }
        self.0.choose(call, &pod, Freedom::Anything, "").await.map(drop).map_err(|cause| {
            let operation = call.subresource_name();
            let denial = attempt.forbidden(&pod, cause);
            attempt.forbidden(&pod, format_args!("{operation} operation is not allowed because the pod's security context exceeds your permissions: {denial}"))
        })
    }
}
