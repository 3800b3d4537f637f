//! A request, and all that policies need to judge it.

use std::sync::Arc;

use wherry_admission::Access;
use wherry_cel::library::Authorizer;
use wherry_policy_cel::CelCase;
use wherry_policy_engine::{Case, Configuration, Exception, Request, Session};
use wherry_schema::Schema;

use super::Exceptions;

/// What classic policies derive from the request is worked out once.
pub(crate) struct Judging<'a> {
    pub classic: Case<'a>,
    pub cel: CelCase<'a>,
    access: Option<&'a Access<'a>>,
}

impl<'a> Judging<'a> {
    pub fn new(
        request: &'a Request,
        session: &'a Session,
        configuration: &'a Configuration,
        exceptions: &'a Exceptions,
    ) -> Self {
        Judging {
            classic: Case::new(request, configuration, session).with_exceptions(&exceptions.classic),
            cel: CelCase { exceptions: &exceptions.cel, ..CelCase::new(request, session) },
            access: None,
        }
    }

    pub fn with_schema(self, schema: &'a Schema) -> Self {
        Judging { cel: CelCase { schema: Some(schema), ..self.cel }, ..self }
    }

    /// `authorizer` takes its answers from `access`.
    pub fn with_access(self, access: &'a Access<'a>, authorizer: &'a (dyn Authorizer + Sync)) -> Self {
        Judging { classic: self.classic.with_authorizer(authorizer), access: Some(access), ..self }
    }

    pub fn with_exceptions(self, exceptions: &'a [Arc<Exception>]) -> Self {
        Judging { classic: self.classic.with_exceptions(exceptions), ..self }
    }

    pub fn request(&self) -> &'a Request {
        self.cel.request
    }

    /// Runs `evaluate` until it has had an answer to all that it asks.
    pub async fn resolve<T>(&self, evaluate: impl Fn() -> T) -> T {
        loop {
            let result = self.cel.session.resolve(&evaluate).await;
            match self.access {
                Some(access) if access.catch_up().await => {}
                _ => return result,
            }
        }
    }
}
