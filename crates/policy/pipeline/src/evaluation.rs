//! A request, and all that policies need to judge it.

use std::sync::Arc;

use wherry_access::AccessReviews;
use wherry_cel::library::Authorizer;
use wherry_object::{Map, Str, Value};
use wherry_policy_cel::{CelCase, CelException};
use wherry_policy_engine::{Case, Configuration, Exception, Request, Session};
use wherry_schema::Schema;

#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub session: &'a Session,
    pub configuration: &'a Configuration,
    pub exceptions: &'a [Arc<Exception>],
    pub cel_exceptions: &'a [Arc<CelException>],
    /// That of the request's object, for apply configurations on a custom kind.
    pub schema: Option<&'a Schema>,
    /// For `authorizer` in expressions.
    pub reviews: Option<&'a AccessReviews<'a>>,
    /// Stands between expressions and `reviews`.
    pub guard: Option<&'a (dyn Authorizer + Sync)>,
}

impl<'a> Environment<'a> {
    pub fn new(session: &'a Session, configuration: &'a Configuration) -> Environment<'a> {
        Environment {
            session,
            configuration,
            exceptions: &[],
            cel_exceptions: &[],
            schema: None,
            reviews: None,
            guard: None,
        }
    }
}

/// What classic policies derive from the request is worked out once.
pub struct Evaluation<'a> {
    pub classic: Case<'a>,
    pub cel: CelCase<'a>,
    pub environment: Environment<'a>,
}

impl<'a> Evaluation<'a> {
    pub fn new(request: &'a Request, environment: Environment<'a>) -> Evaluation<'a> {
        let Environment { session, configuration, exceptions, cel_exceptions, schema, reviews, guard } = environment;
        let mut classic = Case::new(request, configuration, session).with_exceptions(exceptions);
        if let Some(reviews) = reviews {
            classic = classic.with_authorizer(guard.unwrap_or(reviews));
        }
        let cel = CelCase { exceptions: cel_exceptions, schema, ..CelCase::new(request, session) };
        Evaluation { classic, cel, environment }
    }

    /// See [`Case::with_variables`].
    #[must_use]
    pub fn with_variables(self, variables: Value, rule_values: &'a [(Str, Map)]) -> Evaluation<'a> {
        Evaluation { classic: self.classic.with_variables(variables, rule_values), ..self }
    }

    pub fn request(&self) -> &'a Request {
        self.cel.request
    }

    /// Runs `evaluate` until it has had an answer to all that it asks.
    pub async fn resolve<T>(&self, evaluate: impl Fn() -> T) -> T {
        loop {
            let result = self.environment.session.resolve(&evaluate).await;
            match self.environment.reviews {
                Some(reviews) if reviews.catch_up().await => {}
                _ => return result,
            }
        }
    }
}
