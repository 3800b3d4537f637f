//! JMESPath in Kyverno's dialect, with its functions. Knows nothing of policies.
//!
//! The dialect differs from the standard in one way: a key that a map lacks is an error, if nothing but a plain path
//! leads to it. Operators, functions, projections and pipes read it as null.
//!
//! Invariant: a search spends from a [`Budget`] on all that it visits and builds, so it ends, and its result can be
//! written out within that budget too. `tests/main.rs` holds the attempts to break this.

mod budget;
mod functions;
mod lexer;
mod parser;
mod search;
pub mod wildcard;

use std::borrow::Cow;
use std::net::IpAddr;

pub use budget::Budget;
pub use functions::{call, clean_path, decode_certificate, number};
pub use lexer::{PlainPath, plain_paths};
use parser::Node;
use wherry_object::gofmt::Quoted;
use wherry_object::{Str, Value};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("SyntaxError: {0}")]
    Syntax(String),
    #[error("Unknown key {} in path", Quoted(.0))]
    UnknownKey(Str),
    #[error("{0}")]
    Function(String),
    /// A function was given null, as a missing key reads there.
    #[error("{0}")]
    NullArgument(String),
    #[error("the evaluation takes too much work or memory")]
    OverBudget,
}

/// What the few functions that are not pure need from their caller.
pub trait Host {
    fn normalize_image(&self, image: &str) -> Result<Str, String>;
    fn addresses(&self, host_name: &str) -> Result<Vec<IpAddr>, String>;
    /// Unpredictable, since policies make passwords of it.
    fn random(&self) -> Result<u64, String>;
}

#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub host: &'a dyn Host,
    pub budget: &'a Budget,
    /// The values of `$name`. Of equal names the last counts.
    pub bindings: &'a [(Str, Value)],
}

#[derive(Clone, Debug)]
pub struct Expression {
    root: Node,
    names: Vec<Str>,
}

impl Expression {
    pub fn compile(source: &str) -> Result<Expression, Error> {
        wherry_budget::expect_bytes(source.len());
        let root = parser::parse(source)?;
        let mut names = Vec::new();
        root.collect_root_names(&mut names);
        Ok(Expression { root, names })
    }

    /// The keys of the searched map that it reads.
    pub fn root_names(&self) -> &[Str] {
        &self.names
    }

    pub fn search<'a>(&'a self, data: &'a Value, surroundings: Surroundings<'_>) -> Result<Cow<'a, Value>, Error> {
        surroundings.strict(&self.root, data)
    }
}
