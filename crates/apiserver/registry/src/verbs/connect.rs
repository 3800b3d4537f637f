use wherry_object::{Status, Value};

use crate::Call;
use crate::admission::{Attempt, Operation};

impl Call<'_> {
    /// Asks admission about a stream to a node or a service. Plugins see, and may change, its options.
    pub async fn admit_connection(&self, options: &mut Value) -> Result<(), Status> {
        let attempt = Attempt { operation: Operation::Connect, ..Attempt::new(self, self.name, None) };
        self.registry.admission.mutate(&attempt, options).await?;
        self.registry.admission.validate(&attempt, options).await
    }
}
