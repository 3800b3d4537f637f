//! Admission policies of Kubernetes itself, generated from the policies that ask for one.

mod classic;

use std::time::Duration;

use wherry_cache::Key;
use wherry_cluster::resources::{
    MUTATING_ADMISSION_POLICIES, MUTATING_ADMISSION_POLICY_BINDINGS, VALIDATING_ADMISSION_POLICIES,
    VALIDATING_ADMISSION_POLICY_BINDINGS,
};
use wherry_cluster::{ApiResource, Client};
use wherry_object::time::Timestamp;
use wherry_object::{Reason, Status, Value, value};
use wherry_policy_cel::{CelPolicy, Sort, autogen};

use crate::events::APPLIED;
use crate::policies::{Body, Exceptions, Policy};
use crate::{Engine, kinds, resources};

/// The two native kinds that policies of one kind are turned into.
struct Form {
    prefix: &'static str,
    /// That of the policy, and that of its binding.
    resources: [&'static ApiResource; 2],
    /// `Validating` or `Mutating`
    sort: &'static str,
}

/// The `spec` of a policy and that of its binding, or why there are none.
type Specs = Result<[Value; 2], String>;

impl Form {
    fn of(owners: &ApiResource) -> Option<Form> {
        let resources = [&VALIDATING_ADMISSION_POLICIES, &VALIDATING_ADMISSION_POLICY_BINDINGS];
        if owners.is(&kinds::CLUSTER_POLICIES) {
            return Some(Form { prefix: "cpol", resources, sort: "Validating" });
        }
        if owners.is(&kinds::VALIDATING_POLICIES) {
            return Some(Form { prefix: "vpol", resources, sort: "Validating" });
        }
        let resources = [&MUTATING_ADMISSION_POLICIES, &MUTATING_ADMISSION_POLICY_BINDINGS];
        owners.is(&kinds::MUTATING_POLICIES).then_some(Form { prefix: "mpol", resources, sort: "Mutating" })
    }

    /// The resource and the name of the policy, and of its binding.
    fn objects(&self, owner: &str) -> [(&'static ApiResource, String); 2] {
        let name = format!("{}-{owner}", self.prefix);
        [(self.resources[0], name.clone()), (self.resources[1], format!("{name}-binding"))]
    }
}

/// Each release serves MutatingAdmissionPolicies in another version.
fn served(client: &Client<'_>, resource: &ApiResource) -> std::sync::Arc<ApiResource> {
    client.cluster.discovery().storage_version(&resource.name).cloned().unwrap_or_else(|| resource.clone().into())
}

/// An object of the same name that somebody else made is an error.
fn existing(client: &Client<'_>, resource: &ApiResource, name: &str) -> Result<Option<Value>, String> {
    match client.cluster.cache(resource).get("", name) {
        Some(found) if found.attributes().label("app.kubernetes.io/managed-by") != Some("kyverno") => {
            Err(format!("the name {name} is taken"))
        }
        found => Ok(found.map(|it| it.parse())),
    }
}

pub(crate) async fn remove(client: &Client<'_>, owners: &ApiResource, owner: &str) -> Result<(), Status> {
    let Some(form) = Form::of(owners) else { return Ok(()) };
    for (resource, name) in form.objects(owner).into_iter().rev() {
        if matches!(existing(client, resource, &name), Ok(Some(_)))
            && let Err(failure) = client.delete(&served(client, resource), Key::new("", name), Value::empty_map()).await
            && !failure.is(Reason::NotFound)
        {
            return Err(failure);
        }
    }
    Ok(())
}

/// Whether the policy has a native form, and otherwise why not.
pub(crate) async fn keep_in_step(
    engine: &Engine,
    client: &Client<'_>,
    policy: &Policy,
    owners: &ApiResource,
) -> Result<(bool, String), Status> {
    let settings = &engine.settings;
    let is_on = |form: &Form| {
        if form.sort == "Validating" {
            settings.generates_validating_policies
        } else {
            settings.generates_mutating_policies
        }
    };
    let Some(form) = Form::of(owners).filter(is_on) else { return Ok((false, String::new())) };
    let exceptions = &engine.policies.of("").exceptions();
    let specs = match &policy.body {
        Body::Classic(_) => classic::specs(client.cluster, exceptions, &policy.source),
        Body::Cel(policy) => cel_specs(exceptions, policy, &form),
    };
    let refusal = match specs {
        Ok(specs) => match put(engine, client, &form, &policy.source, specs).await {
            Ok(()) => return Ok((true, String::new())),
            Err(failure)
                if failure.is(Reason::Invalid) || failure.is(Reason::BadRequest) || failure.is(Reason::NotFound) =>
            {
                format!(": {failure}")
            }
            Err(failure) => return Err(failure),
        },
        Err(reason) => reason,
    };
    remove(client, owners, &policy.id.name).await?;
    Ok((false, format!("skip generating {}AdmissionPolicy{refusal}.", form.sort)))
}

/// How long it is until the first exception expires that the policy's native form may hold.
pub(crate) fn next_expiry(engine: &Engine, policy: &Policy) -> Option<Duration> {
    let exceptions = engine.policies.of("").exceptions();
    let ends = exceptions.cel.iter().filter(|it| it.applies_to(&policy.source)).filter_map(|it| it.expires_at);
    ends.min().map(|end| Timestamp::now().duration_until(end).try_into().unwrap_or_default())
}

async fn put(
    engine: &Engine,
    client: &Client<'_>,
    form: &Form,
    owner: &Value,
    mut specs: [Value; 2],
) -> Result<(), Status> {
    let objects = form.objects(owner.name());
    specs[1].set("policyName", &objects[0].1);
    for (((resource, name), mut spec), role) in objects.iter().zip(specs).zip(["", " binding"]) {
        spec.make_map().retain(|_, member| !member.is_zero());
        let mut labels = value!({"app.kubernetes.io/managed-by": "kyverno"});
        labels.copy_from(&owner.metadata()["labels"], "reports.kyverno.io/disabled");
        let mut object = value!({"metadata": {"name": name, "labels": labels, "ownerReferences": [resources::owner_reference(owner)]}, "spec": spec});
        if let Some(existing) = existing(client, resource, name).map_err(Status::bad_request)? {
            object.entry("metadata").copy_from(existing.metadata(), "resourceVersion");
            client.update(&served(client, resource), object).await?;
            continue;
        }
        let created = client.create(&served(client, resource), object).await?;
        let note = || {
            format!(
                "successfully generated {} admission policy{role} {name} from policy {}",
                form.sort.to_lowercase(),
                owner.name()
            )
        };
        engine.reporter("kyverno-generate").send(APPLIED, "Resource Generated", [owner, &created], note);
    }
    Ok(())
}

fn cel_specs(exceptions: &Exceptions, policy: &CelPolicy, form: &Form) -> Specs {
    let source = policy.spec();
    if source["autogen"][format!("{}AdmissionPolicy", form.sort.to_lowercase()).as_str()]["enabled"].as_bool()
        != Some(true)
    {
        return Err(": not enabled".into());
    }
    // Kyverno has no forms for controllers under an object selector, and so has a native one.
    if !autogen::configs(policy.sort, source).is_empty()
        && autogen::selects_all(&source["matchConstraints"]["objectSelector"])
    {
        return Err(": pod controllers autogen is enabled".into());
    }
    let mut spec = Value::empty_map();
    let shared = ["matchConstraints", "matchConditions", "variables", "failurePolicy", "validations", "mutations"];
    shared.iter().for_each(|field| spec.copy_from(source, field));
    let exceptions =
        Vec::from_iter(exceptions.cel.iter().filter(|it| it.applies_to(&policy.source)).map(|it| &it.source["spec"]));
    for condition in exceptions.iter().flat_map(|it| it["matchConditions"].items()) {
        let negated =
            value!({"name": &condition["name"], "expression": format!("!({})", condition["expression"].text())});
        spec.entry("matchConditions").make_list().push(negated);
    }
    for (list, variable) in [("images", "allowedImages"), ("allowedValues", "allowedValues")] {
        let quoted = |it: &Value| format!("'{}'", it.text().escape_default());
        let allowed = Vec::from_iter(exceptions.iter().flat_map(|it| it[list].items()).map(quoted));
        if !allowed.is_empty() {
            spec.entry("variables")
                .make_list()
                .push(value!({"name": variable, "expression": format!("[{}]", allowed.join(", "))}));
            for validation in spec.entry("validations").make_list().make_mut() {
                let expression = validation["expression"]
                    .text()
                    .replace(&format!("exceptions.{variable}"), &format!("variables.{variable}"));
                validation.set("expression", expression);
            }
        }
    }
    if policy.sort == Sort::Mutating {
        spec.set("reinvocationPolicy", source["reinvocationPolicy"].as_str().unwrap_or("Never"));
        return Ok([spec, Value::empty_map()]);
    }
    spec.copy_from(source, "auditAnnotations");
    let actions = source.get("validationActions").filter(|it| !it.is_zero()).cloned().unwrap_or(value!(["Deny"]));
    Ok([spec, value!({"validationActions": actions})])
}
