use wherry_object::net::Url;
use wherry_object::{FieldErrors, names};
use wherry_views::admissionregistration_v1::{ServiceReference, WebhookClientConfig};
use wherry_views::{Text, View};

/// Where an admission or a conversion webhook is.
pub fn validate_webhook_client(errs: &mut FieldErrors, client: WebhookClientConfig<'_>) {
    match (client.url().if_set(), client.service().if_set()) {
        (Some(url), None) => validate_url(errs, url),
        (None, Some(service)) => validate_service(errs, service),
        _ => errs.required(client, "exactly one of url or service is required"),
    }
}

fn validate_url(errs: &mut FieldErrors, text: Text<'_>) {
    const FORM: &str = "; desired format: https://host[/path]";
    let url = match Url::parse(text.get()) {
        Ok(url) => url,
        Err(cause) => return errs.required(text, format_args!("url must be a valid URL: {cause}{FORM}")),
    };
    if url.scheme != "https" {
        errs.invalid((text, &*url.scheme), format_args!("'https' is the only allowed URL scheme{FORM}"));
    }
    if url.host.is_empty() {
        errs.invalid((text, ""), format_args!("host must be specified{FORM}"));
    }
    let extras = [
        (url.user, "user information is"),
        (Some(url.fragment).filter(|it| !it.is_empty()), "fragments are"),
        (Some(url.query).filter(|it| !it.is_empty()), "query parameters are"),
    ];
    for (part, what) in extras.into_iter().filter_map(|(part, what)| Some((part?, what))) {
        errs.invalid((text, part), format_args!("{what} not permitted in the URL"));
    }
}

/// The name, namespace and port, which an APIService's reference has too.
pub fn validate_service_address(errs: &mut FieldErrors, service: ServiceReference<'_>) {
    [service.name(), service.namespace()]
        .into_iter()
        .filter(|part| part.is_empty())
        .for_each(|part| errs.required(part, ""));
    errs.invalid_each(
        service.port(),
        names::port_number(service.port().get()).iter().map(|problem| format!("port is not valid: {problem}")),
    );
}

fn validate_service(errs: &mut FieldErrors, service: ServiceReference<'_>) {
    validate_service_address(errs, service);
    let path = service.path();
    if matches!(path.get(), "" | "/") {
        return;
    }
    if !path.get().starts_with('/') {
        errs.invalid(path, "must start with a '/'");
    }
    let steps = &path.get()[path.get().ceil_char_boundary(1)..];
    for (index, step) in steps.strip_suffix('/').unwrap_or(steps).split('/').enumerate() {
        match step {
            "" => errs.invalid(path, format_args!("segment[{index}] may not be empty")),
            _ => errs.invalid_each(
                path,
                names::dns1123_subdomain(step).iter().map(|problem| format!("segment[{index}]: {problem}")),
            ),
        }
    }
}
