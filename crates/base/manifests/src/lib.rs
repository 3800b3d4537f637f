//! Reads YAML and JSON files into objects that know their file and line.
//!
//! Invariant: no object of a file is passed over. What cannot be read is an error with its file and line.
//! Invariant: no excerpt and no error holds the content of a Secret.

mod document;
mod files;
mod lines;
mod secrets;
mod section;
mod threads;

pub use document::{Document, Place};
pub use files::{find_files, read_file, read_objects, read_single};
pub use secrets::{HIDDEN, Secrets};
pub use threads::{STACK_BYTES, in_parallel, on_large_stack};
