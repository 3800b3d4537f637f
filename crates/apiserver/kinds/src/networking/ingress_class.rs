use wherry_views::networking_v1::{IngressClass, IngressClassMut, IngressClassParametersReference};

use super::validate_reference;
use crate::checks::{limit_bytes, require_domain_prefixed_path, unset_or_one_of};
use crate::prelude::*;

const MAX_CONTROLLER_LENGTH: usize = 250;

pub(super) struct IngressClasses(pub Release);

impl Strategy for IngressClasses {
    type View<'a> = IngressClass<'a>;
    type Edit<'a> = IngressClassMut<'a>;

    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Controller", "string", Description::text("The controller that serves this class")),
        Column::new("Parameters", "string", Description::text("The object that holds further settings")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut class: IngressClassMut<'_>) {
        if let Some(mut parameters) = class.spec().ensure().parameters().if_set() {
            parameters.scope().default("Cluster");
        }
    }

    fn validate(&self, errs: &mut FieldErrors, class: IngressClass<'_>, old: Option<IngressClass<'_>>) {
        let controller = class.spec().controller();
        if let Some(old) = old {
            validate_immutable(errs, controller, old.spec().controller());
        }
        limit_bytes(errs, controller, MAX_CONTROLLER_LENGTH);
        require_domain_prefixed_path(errs, controller);
        if let Some(parameters) = class.spec().parameters().if_set() {
            validate_parameters(errs, parameters);
        }
    }

    fn row(&self, class: IngressClass<'_>, now: Timestamp) -> Row {
        let is_default = class
            .raw()
            .annotations()
            .get("ingressclass.kubernetes.io/is-default-class")
            .is_some_and(|it| *it == "true");
        let mark = if is_default && self.0.is_at_least(Version::V1_36) { " (default)" } else { "" };
        let parameters = class.spec().parameters().if_set().map(|it| match it.api_group().opt() {
            Some(group) => format!("{}.{group}/{}", it.kind(), it.name()),
            None => format!("{}/{}", it.kind(), it.name()),
        });
        let parameters = parameters.unwrap_or_else(|| "<none>".into());
        row![
            format!("{}{mark}", class.raw().name()),
            class.spec().controller().get(),
            parameters,
            age(class.raw(), now)
        ]
    }
}

fn validate_parameters(errs: &mut FieldErrors, parameters: IngressClassParametersReference<'_>) {
    validate_reference(errs, parameters.api_group(), parameters.kind(), parameters.name());
    let namespace = parameters.namespace();
    match (parameters.scope().get(), namespace.opt()) {
        ("Namespace", None) => errs.required(namespace, "`parameters.scope` is set to 'Namespace'"),
        ("Namespace", Some(name)) => errs.invalid_each(namespace, names::dns1123_label(name)),
        ("Cluster", Some(_)) => errs.forbidden(namespace, "`parameters.scope` is set to 'Cluster'"),
        _ => unset_or_one_of(errs, parameters.scope(), &["Cluster", "Namespace"]),
    }
}
