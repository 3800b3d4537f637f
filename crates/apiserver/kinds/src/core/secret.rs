use wherry_object::json;
use wherry_views::core_v1::{Secret, SecretMut};

use super::configmap::{MAX_DATA_BYTES, validate_frozen, validate_stays_immutable};
use crate::prelude::*;

const ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";

pub(super) struct Secrets;

impl Strategy for Secrets {
    type View<'a> = Secret<'a>;
    type Edit<'a> = SecretMut<'a>;

    const FIELDS: &'static [&'static str] = &["type"];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Type", "string", Description::Field("io.k8s.api.core.v1.Secret", "type")),
        Column::new("Data", "string", Description::Field("io.k8s.api.core.v1.Secret", "data")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut secret: SecretMut<'_>) {
        secret.type_().default("Opaque");
        if let Some(Value::Map(texts)) = secret.raw_mut().remove("stringData") {
            let encoded =
                texts.into_iter().map(|(key, text)| (key, wherry_schema::encode_bytes(text.text().as_bytes())));
            let data = Value::Map(secret.view().data().raw().entries().clone().into_iter().chain(encoded).collect());
            secret.data().set(data);
        }
    }

    fn validate(&self, errs: &mut FieldErrors, secret: Secret<'_>, old: Option<Secret<'_>>) {
        if let Some(old) = old {
            validate_immutable(errs, secret.type_(), old.type_());
            if old.immutable().get() {
                validate_stays_immutable(errs, secret.immutable());
                validate_frozen(errs, secret.data(), old.data());
            }
        }
        for (key, blob) in secret.data().iter() {
            errs.invalid_each((blob, key), names::config_map_key(key));
        }
        if secret.data().iter().map(|(_, blob)| blob.len()).sum::<usize>() > MAX_DATA_BYTES {
            errs.too_long(secret.data(), MAX_DATA_BYTES);
        }
        validate_keys_of_type(errs, secret);
    }

    fn warn(&self, call: &Call<'_>, secret: Secret<'_>, _: Option<Secret<'_>>) {
        let part = |key| secret.data().get(key).map(|blob| blob.get()).unwrap_or_default();
        if secret.type_() == "kubernetes.io/tls"
            && let Err(problem) = super::key_pair::check(&part("tls.crt"), &part("tls.key"))
        {
            call.warn(problem);
        }
    }

    fn row(&self, secret: Secret<'_>, now: Timestamp) -> Row {
        row![secret.raw().name(), secret.type_().get(), secret.data().len(), age(secret.raw(), now)]
    }
}

fn validate_keys_of_type(errs: &mut FieldErrors, secret: Secret<'_>) {
    let data = secret.data();
    let path = |key| data.field_path().key(key);
    let missing: &[&str] = match secret.type_().get() {
        "kubernetes.io/service-account-token" if secret.metadata().annotations().raw()[ACCOUNT_NAME].is_zero() => {
            return errs.required(secret.metadata().annotations().field_path().key(ACCOUNT_NAME), "");
        }
        registry @ ("kubernetes.io/dockercfg" | "kubernetes.io/dockerconfigjson") => {
            let key = if registry.ends_with("json") { ".dockerconfigjson" } else { ".dockercfg" };
            let problem = match data.get(key).map(|blob| json::parse(&blob.get())) {
                None => return errs.required(path(key), ""),
                Some(Ok(Value::Map(_) | Value::Null)) => return,
                Some(Ok(other)) => format!(
                    "json: cannot unmarshal {} into Go value of type map[string]interface {{}}",
                    other.type_name()
                ),
                Some(Err(error)) => error.message,
            };
            return errs.invalid((path(key), "<secret contents redacted>"), problem);
        }
        "kubernetes.io/basic-auth" if !data.contains_key("username") && !data.contains_key("password") => {
            &["username", "password"]
        }
        "kubernetes.io/ssh-auth" if data.raw()["ssh-privatekey"].is_zero() => {
            return errs.required(path("ssh-privatekey"), "");
        }
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        _ => &[],
    };
    missing.iter().filter(|key| !data.contains_key(key)).for_each(|key| errs.required(path(key), ""));
}
