//! The API's error type.

use std::fmt::{self, Display};
use std::ops::{Deref, DerefMut};

use crate::gofmt::Quoted;
use crate::{FieldErrors, Map, Str, Value, value};

/// A resource or kind with its group, shown as `deployments.apps`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GroupResource {
    pub group: Str,
    pub resource: Str,
}

impl GroupResource {
    pub fn new(group: impl Into<Str>, resource: impl Into<Str>) -> GroupResource {
        GroupResource { group: group.into(), resource: resource.into() }
    }
}

impl Display for GroupResource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() {
            out.write_str(&self.resource)
        } else {
            write!(out, "{}.{}", self.resource, self.group)
        }
    }
}

macro_rules! reasons {
    ($($name:ident = $code:literal,)*) => {
        /// Why a request failed, for programs to act on.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Reason {
            $($name,)*
            /// None, or one that a webhook made up.
            Other(Str),
        }

        impl Reason {
            pub fn parse(text: &str) -> Reason {
                match text {
                    $(stringify!($name) => Reason::$name,)*
                    other => Reason::Other(other.into()),
                }
            }

            pub fn as_str(&self) -> &str {
                match self {
                    $(Reason::$name => stringify!($name),)*
                    Reason::Other(text) => text,
                }
            }

            fn code(&self) -> u16 {
                match self {
                    $(Reason::$name => $code,)*
                    Reason::Other(_) => 500,
                }
            }
        }
    };
}

reasons! {
    BadRequest = 400,
    Unauthorized = 401,
    Forbidden = 403,
    NotFound = 404,
    MethodNotAllowed = 405,
    NotAcceptable = 406,
    AlreadyExists = 409,
    Conflict = 409,
    Gone = 410,
    Expired = 410,
    RequestEntityTooLarge = 413,
    UnsupportedMediaType = 415,
    Invalid = 422,
    TooManyRequests = 429,
    InternalError = 500,
    ServerTimeout = 500,
    ServiceUnavailable = 503,
    Timeout = 504,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cause {
    pub reason: Str,
    pub message: String,
    pub field: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    pub name: Str,
    pub group: Str,
    pub kind: Str,
    pub uid: Str,
    pub causes: Vec<Cause>,
    pub retry_after_seconds: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub code: u16,
    pub reason: Reason,
    pub message: String,
    pub details: Option<Details>,
    /// For an expired page token, one that resumes the list at a newer revision.
    pub continue_token: Option<String>,
}

/// A failed request. Boxed, so that results stay small.
#[derive(Clone, Debug, PartialEq)]
pub struct Status(Box<Failure>);

impl Status {
    pub fn new(reason: Reason, message: impl Display) -> Status {
        let (code, message) = (reason.code(), message.to_string());
        Status(Box::new(Failure { code, reason, message, details: None, continue_token: None }))
    }

    /// A 500 with no reason, which is how upstream passes on an error that it did not classify.
    pub fn unclassified(message: impl Display) -> Status {
        Status::new(Reason::Other(Str::default()), message)
    }

    pub fn bad_request(message: impl Display) -> Status {
        Status::new(Reason::BadRequest, message)
    }

    pub fn too_large(message: impl Display) -> Status {
        Status::new(Reason::RequestEntityTooLarge, format_args!("Request entity too large: {message}"))
    }

    pub fn internal(cause: impl Display) -> Status {
        Status::new(Reason::InternalError, format_args!("Internal error occurred: {cause}"))
            .with_cause(Cause { message: cause.to_string(), ..Cause::default() })
    }

    pub fn timeout(message: impl Display, retry_after_seconds: u32) -> Status {
        Status::new(Reason::Timeout, format_args!("Timeout: {message}")).retry_after(retry_after_seconds)
    }

    /// No resource is served at the request's path.
    pub fn no_such_path() -> Status {
        Status::new(Reason::NotFound, "the server could not find the requested resource").retry_after(0)
    }

    pub fn not_found(resource: &GroupResource, name: &str) -> Status {
        Status::new(Reason::NotFound, format_args!("{resource} {} not found", Quoted(name))).about(resource, name)
    }

    pub fn already_exists(resource: &GroupResource, name: &str) -> Status {
        Status::new(Reason::AlreadyExists, format_args!("{resource} {} already exists", Quoted(name)))
            .about(resource, name)
    }

    pub fn conflict(resource: &GroupResource, name: &str, cause: impl Display) -> Status {
        let message = format!("Operation cannot be fulfilled on {resource} {}: {cause}", Quoted(name));
        Status::new(Reason::Conflict, message).about(resource, name)
    }

    pub fn forbidden(resource: &GroupResource, name: &str, cause: impl Display) -> Status {
        let message = match (resource.resource.as_str(), name) {
            ("", _) => format!("forbidden: {cause}"),
            (_, "") => format!("{resource} is forbidden: {cause}"),
            _ => format!("{resource} {} is forbidden: {cause}", Quoted(name)),
        };
        Status::new(Reason::Forbidden, message).about(resource, name)
    }

    pub fn method_not_supported(resource: &GroupResource, action: &str) -> Status {
        let message = format!("{action} is not supported on resources of kind {}", Quoted(&resource.to_string()));
        Status::new(Reason::MethodNotAllowed, message).about(resource, "")
    }

    /// `kind` holds a kind here, not a resource.
    pub fn invalid(kind: &GroupResource, name: &str, errors: &FieldErrors) -> Status {
        let separator = if errors.is_empty() { "" } else { ": " };
        let message = format!("{kind} {} is invalid{separator}{errors}", Quoted(name));
        let mut status = Status::new(Reason::Invalid, message).about(kind, name);
        status.details_mut().causes = errors.iter().map(|error| error.to_cause()).collect();
        status
    }

    pub fn about(mut self, resource: &GroupResource, name: &str) -> Status {
        let details = self.details_mut();
        (details.group, details.kind, details.name) = (resource.group.clone(), resource.resource.clone(), name.into());
        self
    }

    pub fn with_cause(mut self, cause: Cause) -> Status {
        self.details_mut().causes.push(cause);
        self
    }

    pub fn with_code(mut self, code: u16) -> Status {
        self.code = code;
        self
    }

    pub fn retry_after(mut self, seconds: u32) -> Status {
        self.details_mut().retry_after_seconds = seconds;
        self
    }

    pub fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }

    pub fn is(&self, reason: Reason) -> bool {
        self.reason == reason
    }

    /// The `Status` object for the wire.
    pub fn to_value(&self) -> Value {
        let mut status = without_zeros(value!({
            "kind": "Status",
            "apiVersion": "v1",
            "status": if self.code == 200 { "Success" } else { "Failure" },
            "message": &self.message,
            "reason": self.reason.as_str(),
            "code": i64::from(self.code),
        }));
        status.set("metadata", without_zeros(value!({"continue": self.continue_token.clone()})));
        if let Some(details) = &self.details {
            let cause =
                |it: &Cause| without_zeros(value!({"reason": &it.reason, "message": &it.message, "field": &it.field}));
            let details = value!({
                "name": &details.name,
                "group": &details.group,
                "kind": &details.kind,
                "uid": &details.uid,
                "causes": details.causes.iter().map(cause).collect::<Value>(),
                "retryAfterSeconds": i64::from(details.retry_after_seconds),
            });
            status.set("details", without_zeros(details));
        }
        status
    }

    /// Reads a `Status` object, such as a webhook's. The code is 0 if it has none.
    pub fn from_value(status: &Value) -> Status {
        let mut read = Status::new(Reason::parse(status["reason"].text()), status["message"].text());
        read.code = status["code"].as_int().and_then(|code| code.try_into().ok()).unwrap_or(0);
        read.details = status.get("details").filter(|details| !details.is_null()).map(|details| Details {
            name: details["name"].text().into(),
            group: details["group"].text().into(),
            kind: details["kind"].text().into(),
            uid: details["uid"].text().into(),
            causes: Vec::from_iter(details["causes"].items().iter().map(|cause| Cause {
                reason: cause["reason"].text().into(),
                message: cause["message"].text().into(),
                field: cause["field"].text().into(),
            })),
            retry_after_seconds: details["retryAfterSeconds"].as_int().and_then(|it| it.try_into().ok()).unwrap_or(0),
        });
        read
    }
}

fn without_zeros(mut object: Value) -> Value {
    Map::retain(object.make_map(), |_, value| !value.is_zero());
    object
}

impl Deref for Status {
    type Target = Failure;

    fn deref(&self) -> &Failure {
        &self.0
    }
}

impl DerefMut for Status {
    fn deref_mut(&mut self) -> &mut Failure {
        &mut self.0
    }
}

impl Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Status {}
