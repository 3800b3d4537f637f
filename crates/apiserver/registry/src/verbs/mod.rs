mod connect;
mod create;
mod delete;
mod items;
mod list;
mod patch;
mod served_fields;
mod sight;
mod steps;
mod update;
mod watch;

use futures_util::future::BoxFuture;
use wherry_object::{Status, Value, value};

pub use items::Items;
pub use list::Listing;
pub use patch::Patch;
pub use served_fields::ServedFields;
pub use sight::Sight;
pub use watch::Watching;

use crate::Item;

/// What a verb returns. As an `async fn`, it would be compiled again in each crate that awaits it.
pub type Answer<'a, T> = BoxFuture<'a, Result<T, Status>>;

/// The answer to a write.
pub struct Outcome {
    pub code: u16,
    /// An object of the endpoint's kind, or a `Status`.
    pub item: Item,
}

impl Outcome {
    pub fn ok(item: Item) -> Outcome {
        Outcome { code: 200, item }
    }

    pub fn created(item: Item) -> Outcome {
        Outcome { code: 201, item }
    }

    /// A `Status` of success, with the members of `more`.
    pub fn success(code: u16, mut more: Value) -> Outcome {
        for (key, value) in
            value!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"}).entries()
        {
            more.set(key.clone(), value);
        }
        Outcome { code, item: Item::Tree(more) }
    }
}
