//! Evaluates the expressions of a request, which may ask `authorizer`.

use wherry_access::AccessReviews;
use wherry_cel_admission::Inputs;
use wherry_registry::Call;
use wherry_registry::admission::Attempt;

use super::target::{Objects, Target};

pub(super) struct Access<'a>(AccessReviews<'a>);

impl<'a> Access<'a> {
    pub fn new(call: &Call<'a>) -> Access<'a> {
        Access(AccessReviews::new(&*call.registry.authorizer, call.user))
    }

    pub async fn evaluate<T>(
        &self,
        attempt: &Attempt<'_>,
        target: &Target,
        objects: &Objects,
        run: impl Fn(Inputs<'_>) -> T,
    ) -> T {
        let request = || target.request(attempt);
        let inputs = || Inputs { authorizer: Some(&self.0), ..Inputs::new(&objects.new, &objects.old, &request) };
        self.0.settle(|| run(inputs())).await
    }
}
