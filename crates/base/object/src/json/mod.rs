//! JSON, read and written as Go does it.

mod outline;
mod read;
mod scan;
mod write;

pub use outline::{children, compact, offsets};
pub use read::{MAX_DEPTH, Parsed, SyntaxError, parse, parse_noting_duplicates, parse_stored};
pub use write::{to_vec, to_vec_indented, write, write_int, write_str, write_string};
