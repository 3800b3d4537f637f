//! `serviceaccounts/token`.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_auth::Authenticator;
use wherry_object::new_uid;
use wherry_object::{GroupResource, Reason, time};
use wherry_registry::{Action, Form, Item, Outcome};
use wherry_views::authentication_v1::{BoundObjectReference, TokenRequest, TokenRequestMut};

use crate::prelude::*;

pub(super) struct TokenDefaults;

impl Form for TokenDefaults {
    fn apply_defaults(&self, request: &mut Value) {
        TokenRequestMut::of(request).spec().ensure().expiration_seconds().default(3600);
    }
}

pub(super) struct IssueToken(pub Arc<Authenticator>);

#[async_trait]
impl Action for IssueToken {
    async fn run(&self, call: &Call<'_>, mut object: Value) -> Result<Outcome, Status> {
        let tokens = self
            .0
            .service_accounts
            .as_ref()
            .ok_or_else(|| Status::new(Reason::ServiceUnavailable, "there is no key to sign tokens with"))?;
        let account = find(call, "serviceaccounts", call.namespace, call.name)?;
        if !["", account.uid()].contains(&object.uid())
            && call.release().has(Gate::TokenRequestServiceAccountUIDValidation)
        {
            let (given, actual) = (object.uid(), account.uid());
            let cause = format!(
                "the UID in the token request ({given}) does not match the UID of the service account ({actual})"
            );
            return Err(Status::conflict(&call.kind().group_kind(), call.name, cause));
        }
        validate(call, TokenRequest::of(&object))?;
        let (now, mut request) = (Timestamp::now(), TokenRequestMut::of(&mut object));
        request.spec().ensure().audiences().default(tokens.settings.audiences.iter().collect::<Value>());
        let (asked, most) =
            (request.view().spec().expiration_seconds().get(), tokens.settings.max_lifetime.as_secs() as i64);
        if (1..asked).contains(&most) {
            call.warn(format!("requested expiration of {asked} seconds shortened to {most} seconds"));
            request.spec().ensure().expiration_seconds().set(most);
        }
        let mut metadata = request.metadata().ensure();
        metadata.name().default(call.name);
        metadata.uid().default(account.uid());
        metadata.creation_timestamp().set(time::format_seconds(now));

        let spec = request.view().spec();
        let mut holders = value!({"namespace": call.namespace, "serviceaccount": identity(&account)});
        if let Some(reference) = spec.bound_object_ref().if_set() {
            bind(call, &mut holders, reference)?;
        }
        let seconds = spec.expiration_seconds().get();
        let id = new_uid();
        call.notes.annotate("authentication.kubernetes.io/issued-credential-id", format!("JTI={id}"));
        let token = tokens
            .issue(&id, holders, spec.audiences().raw(), now, seconds)
            .ok_or_else(|| Status::internal("failed to generate token"))?;
        let expires = Timestamp::from_second(now.as_second() + seconds).map_err(Status::internal)?;
        request.status().set(value!({"token": token, "expirationTimestamp": time::format_seconds(expires)}));
        Ok(Outcome::created(Item::Tree(object)))
    }
}

fn validate(call: &Call<'_>, request: TokenRequest<'_>) -> Result<(), Status> {
    let (name, seconds, mut errs) =
        (request.metadata().name(), request.spec().expiration_seconds(), FieldErrors::new());
    match seconds.get() {
        _ if !name.is_empty() && name != call.name => {
            errs.invalid(name, "must match the service account name if specified")
        }
        ..600 => errs.invalid(seconds, "may not specify a duration less than 10 minutes"),
        0x1_0000_0001.. => errs.invalid(seconds, "may not specify a duration larger than 2^32 seconds"),
        _ => return Ok(()),
    }
    Err(Status::invalid(&call.kind().group_kind(), if name != call.name { name.get() } else { "" }, &errs))
}

fn find(call: &Call<'_>, resource: &str, namespace: &str, name: &str) -> Result<Value, Status> {
    let found = call.registry.store.collection(resource).get(namespace, name);
    found.map(|stored| stored.parse()).ok_or_else(|| Status::not_found(&GroupResource::new("", resource), name))
}

fn identity(object: &Value) -> Value {
    value!({"name": object.name(), "uid": object.uid()})
}

fn bind(call: &Call<'_>, holders: &mut Value, reference: BoundObjectReference<'_>) -> Result<(), Status> {
    let (group, version) = reference.api_version().get().split_once('/').unwrap_or(("", reference.api_version().get()));
    let (key, namespace) = match (group, reference.kind().get()) {
        ("", "Pod") => ("pod", call.namespace),
        ("", "Secret") => ("secret", call.namespace),
        ("", "Node") => ("node", ""),
        (_, kind) => {
            return Err(Status::bad_request(format_args!(
                "cannot bind token to object of type {group}/{version}, Kind={kind}"
            )));
        }
    };
    let object = find(call, &format!("{key}s"), namespace, reference.name().get())?;
    if key == "pod" && object["spec"]["serviceAccountName"] != call.name {
        let account = Quoted(call.name);
        return Err(Status::bad_request(format_args!(
            "cannot bind token for serviceaccount {account} to pod running with different serviceaccount name."
        )));
    }
    if !reference.uid().is_empty() && reference.uid() != object.uid() {
        let cause = format!(
            "the UID in the bound object reference ({}) does not match the UID in record. The object might have been deleted and then recreated",
            reference.uid()
        );
        return Err(Status::conflict(&GroupResource::new("", reference.kind().get()), object.name(), cause));
    }
    if let Some(node) = object["spec"]["nodeName"].as_str() {
        holders.set("node", find(call, "nodes", "", node).map_or(value!({"name": node}), |node| identity(&node)));
    }
    holders.set(key, identity(&object));
    Ok(())
}
