//! Reads YAML and JSON files into objects that know their file and line.
//!
//! Invariant: no object of a file is passed over. What cannot be read is an error with its file and line.
//! Invariant: no excerpt and no error holds the content of a Secret.

mod document;
mod field;
mod files;
mod lines;
mod secrets;
mod section;
mod threads;

pub use document::{Document, Fault, Place};
pub use field::value_at;
pub use files::{find_files, parse, read_file, read_objects, read_single, read_text};
pub use secrets::{HIDDEN, Secrets};
pub use threads::{CORES, STACK_BYTES, each_in_parallel, in_parallel, on_large_stack, on_threads};
