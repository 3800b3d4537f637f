use wherry_object::time;
use wherry_views::apiregistration_v1::{APIService, APIServiceMut};

use crate::checks::one_of;
use crate::prelude::*;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    vec![Resource::stored(&context.store, "apiservices", ApiServices).category("api-extensions")]
}

struct ApiServices;

impl Strategy for ApiServices {
    type View<'a> = APIService<'a>;
    type Edit<'a> = APIServiceMut<'a>;

    const TRAITS: Traits = Traits {
        name: NameRule::PathSegment,
        standard_finalizers: false,
        unconditional_update: false,
        ..Traits::DEFAULT
    };
    const HAS_STATUS: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["spec"], &["metadata"]];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Service", "string", Description::text("The service that hosts the API, or Local.")),
        Column::new("Available", "string", Description::text("Whether the API can be reached.")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut api: APIServiceMut<'_>) {
        if let Some(mut service) = api.spec().ensure().service().if_set() {
            service.port().default(443);
        }
    }

    fn prepare(&self, _: &Call<'_>, mut api: APIServiceMut<'_>, old: Option<APIService<'_>>) {
        if old.is_none() && !api.view().spec().service().is_set() {
            api.status().ensure().conditions().push(local_availability());
        }
    }

    fn validate(&self, errs: &mut FieldErrors, api: APIService<'_>, _: Option<APIService<'_>>) {
        let spec = api.spec();
        let required_name = format!("{}.{}", spec.version(), spec.group());
        for name in [api.metadata().generate_name(), api.metadata().name()] {
            if !name.is_empty() && name != &*required_name && names::path_segment_name(name.get()).is_empty() {
                errs.invalid(name, format_args!("must be `spec.version+\".\"+spec.group`: {}", Quoted(&required_name)));
            }
        }
        match spec.group().get() {
            "" if spec.version() != "v1" => {
                errs.required(spec.group(), "only v1 may have an empty group and it better be legacy kube")
            }
            "" => {}
            group => errs.invalid_each(spec.group(), names::dns1123_subdomain(group)),
        }
        errs.invalid_each(spec.version(), names::dns1035_label(spec.version().get()));
        for (priority, most) in [(spec.group_priority_minimum(), 20_000), (spec.version_priority(), 1000)] {
            if !(1..=most).contains(&priority.get()) {
                errs.invalid(priority, format_args!("must be positive and less than {most}"));
            }
        }
        let (skips_tls, bundle) = (spec.insecure_skip_tls_verify(), spec.ca_bundle());
        let Some(service) = spec.service().if_set() else {
            if !bundle.is_empty() {
                errs.invalid((bundle, format!("{} bytes", bundle.len())), "local APIServices may not have a caBundle");
            }
            if skips_tls.get() {
                errs.invalid(skips_tls, "local APIServices may not have insecureSkipTLSVerify");
            }
            return;
        };
        validate_service_address(errs, service.cast());
        if skips_tls.get() && !bundle.is_empty() {
            errs.invalid(skips_tls, "may not be true if caBundle is present");
        }
    }

    fn prepare_status(&self, _: &Call<'_>, mut api: APIServiceMut<'_>, old: APIService<'_>) {
        wherry_registry::keep_metadata(api.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, api: APIService<'_>, _: APIService<'_>) {
        api.status()
            .conditions()
            .iter()
            .for_each(|condition| one_of(errs, condition.status(), &["True", "False", "Unknown"]));
    }

    fn row(&self, api: APIService<'_>, now: Timestamp) -> Row {
        let service = api
            .spec()
            .service()
            .if_set()
            .map_or("Local".into(), |service| format!("{}/{}", service.namespace(), service.name()));
        let available = match api.status().conditions().iter().find(|condition| condition.type_() == "Available") {
            None => "Unknown".into(),
            Some(condition) if condition.status() == "True" || condition.reason().is_empty() => {
                condition.status().to_string()
            }
            Some(condition) => format!("{} ({})", condition.status(), condition.reason()),
        };
        row![api.raw().name(), service, available, age(api.raw(), now)]
    }
}

fn local_availability() -> Value {
    let message = "Local APIServices are always available";
    value!({"type": "Available", "status": "True", "reason": "Local", "message": message, "lastTransitionTime": time::now()})
}
