//! Variables: where they come from, and how they are put into a rule.

mod entry;
mod reference;
mod scope;
mod template;
mod text;

pub use entry::Entry;
pub use scope::{Evaluation, Scope};
pub use template::Template;
pub use text::{Piece, pieces};
