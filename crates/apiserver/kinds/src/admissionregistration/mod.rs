//! The objects that configure webhooks and admission policies. Admission plugins act on them.

mod expressions;
mod matching;
mod mutating_policies;
mod policies;
mod webhooks;

use crate::prelude::*;

const TRAITS: Traits = Traits { standard_finalizers: false, unconditional_update: false, ..Traits::DEFAULT };

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let (store, release) = (&context.store, context.settings.release);
    let resources = [
        Resource::stored(store, "mutatingwebhookconfigurations", webhooks::MutatingConfigurations(release)),
        Resource::stored(store, "validatingwebhookconfigurations", webhooks::ValidatingConfigurations(release)),
        Resource::stored(store, "validatingadmissionpolicies", policies::Policies(release)),
        Resource::stored(store, "validatingadmissionpolicybindings", policies::Bindings(release)),
        Resource::stored(store, "mutatingadmissionpolicies", mutating_policies::Policies(release)),
        Resource::stored(store, "mutatingadmissionpolicybindings", mutating_policies::Bindings(release)),
    ];
    resources.map(|resource| resource.category("api-extensions")).into()
}

const STATIC_SUFFIX: &str = ".static.k8s.io";
const RESERVED: &str = "names ending with \".static.k8s.io\" are reserved for static manifest-based configurations and cannot be managed via the API";

fn validate_name(errs: &mut FieldErrors, release: Release, object: &Value, is_update: bool) {
    if !is_update && object.name().ends_with(STATIC_SUFFIX) && release.has(Gate::ManifestBasedAdmissionControlConfig) {
        errs.invalid(("metadata.name", object.name()), RESERVED);
    }
}

fn warn_about_name(call: &Call<'_>, object: &Value) {
    if object.name().ends_with(STATIC_SUFFIX) && call.release().is_at_least(Version::V1_36) {
        call.warn(format!("metadata.name: {RESERVED}"));
    }
}
