//! The values of a Secret that recorded work needs. More people may read an UpdateRequest than a Secret, and it is not
//! encrypted as one, so they wait in a Secret that the record owns.

use wherry_cluster::Client;
use wherry_cluster::resources::SECRETS;
use wherry_object::{Reason, Status, Str, Value, format_str, value};
use wherry_policy_engine::Request;

use crate::{NAMESPACE, digest, resources};

/// In place of the values in a recorded object: the name of the Secret that has them.
const HOLDER: &str = "wherry.io/data-in";

/// The `data` of one of a request's objects.
pub(super) struct SecretValues {
    holder: Str,
    data: Value,
}

fn is_secret(object: &Value) -> bool {
    object.kind() == "Secret" && object.api_version() == "v1"
}

impl SecretValues {
    /// Takes them out of `object`. No other object that is recorded may have the same `place`.
    pub fn take_from(object: &mut Value, place: &str) -> Option<SecretValues> {
        if !is_secret(object) {
            return None;
        }
        object.remove("stringData");
        object.entry("metadata").entry("annotations").remove("kubectl.kubernetes.io/last-applied-configuration");
        let data = object.remove("data").filter(|data| !data.is_zero())?;
        let holder = format_str!("wherry-work-{}", digest(place));
        object.set(HOLDER, &holder);
        Some(SecretValues { holder, data })
    }

    /// For as long as `record` exists.
    pub async fn keep(self, client: &Client<'_>, record: &Value) -> Result<(), Status> {
        let owners = value!([resources::owner_reference(record)]);
        let metadata = value!({"namespace": NAMESPACE, "name": self.holder, "ownerReferences": owners});
        match client.create(&SECRETS, value!({"metadata": metadata, "immutable": true, "data": self.data})).await {
            Err(failure) if !failure.is(Reason::AlreadyExists) => Err(failure),
            _ => Ok(()),
        }
    }

    pub async fn put_back(client: &Client<'_>, request: &mut Request) -> Result<(), Status> {
        for object in [&mut request.object, &mut request.old_object].into_iter().filter(|it| is_secret(it)) {
            if let Some(holder) = object.remove(HOLDER) {
                object.copy_from(&client.get(&SECRETS, NAMESPACE, holder.text()).await?, "data");
            }
        }
        Ok(())
    }
}
