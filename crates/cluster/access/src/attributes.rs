use std::fmt::{self, Display};

use wherry_object::gofmt::Quoted;
use wherry_object::{GroupResource, Status};

use crate::{Decision, User};

/// What somebody wants to do.
#[derive(Clone, Copy, Debug)]
pub struct Attributes<'a> {
    pub user: &'a User,
    pub verb: &'a str,
    pub group: &'a str,
    pub version: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub path: &'a str,
    /// Otherwise only the user, the verb and the path count.
    pub is_resource: bool,
    pub label_selector: &'a str,
    pub field_selector: &'a str,
}

impl<'a> Attributes<'a> {
    pub fn for_path(user: &'a User, verb: &'a str, path: &'a str) -> Attributes<'a> {
        Attributes {
            user,
            verb,
            group: "",
            version: "",
            resource: "",
            subresource: "",
            namespace: "",
            name: "",
            path,
            is_resource: false,
            label_selector: "",
            field_selector: "",
        }
    }

    pub fn for_resource(user: &'a User, verb: &'a str, group: &'a str, resource: &'a str) -> Attributes<'a> {
        Attributes { group, resource, is_resource: true, ..Attributes::for_path(user, verb, "") }
    }

    /// Nothing if the decision allows the request, and otherwise its answer.
    pub fn verdict(&self, decision: &Decision) -> Result<(), Status> {
        match (decision.is_allowed(), decision.reason().error()) {
            (true, _) => Ok(()),
            (false, Some(error)) => Err(Status::internal(error)),
            (false, None) => Err(self.forbidden(decision.reason())),
        }
    }

    /// The answer to a request that was not allowed.
    pub fn forbidden(&self, reason: impl Display) -> Status {
        let mut message = Refusal(self).to_string().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let reason = reason.to_string();
        if !reason.is_empty() {
            message = format!("{message}: {reason}");
        }
        Status::forbidden(&GroupResource::new(self.group, self.resource), self.name, message)
    }
}

struct Refusal<'a>(&'a Attributes<'a>);

impl Display for Refusal<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Attributes { user, verb, group, resource, subresource, namespace, path, is_resource, .. } = *self.0;
        write!(out, "User {} cannot {verb} ", Quoted(&user.name))?;
        if !is_resource {
            return write!(out, "path {}", Quoted(path));
        }
        let resource = if subresource.is_empty() { resource.into() } else { format!("{resource}/{subresource}") };
        write!(out, "resource {} in API group {} ", Quoted(&resource), Quoted(group))?;
        match namespace {
            "" => out.write_str("at the cluster scope"),
            _ => write!(out, "in the namespace {}", Quoted(namespace)),
        }
    }
}
