//! Compiled programs and their evaluation.

mod activation;
mod error;
mod loops;
mod machine;
mod meter;
mod path;
mod plan;

use std::ops::Range;

pub use activation::{Activation, Outcome, Variable};
pub use error::EvalError;
pub use meter::Meter;
pub(crate) use plan::plan;
use wherry_object::Str;

use crate::library::Overload;
use crate::syntax::{Binding, Loop, Selection};
use crate::{Slot, Type, Val};
use wherry_regex::Regex;

/// A checked expression, with its names and overloads resolved and its constants computed.
#[derive(Debug)]
pub struct Program {
    root: Node,
    height: usize,
    result_type: Type,
    estimated_cost: u64,
    inputs_used: Vec<Slot>,
}

impl Program {
    pub fn result_type(&self) -> &Type {
        &self.result_type
    }

    /// The most that one evaluation can cost, by upstream's reckoning.
    pub fn estimated_cost(&self) -> u64 {
        self.estimated_cost
    }

    /// Whether the expression itself names the input, as a transition rule names `oldSelf`.
    pub fn uses(&self, slot: Slot) -> bool {
        self.inputs_used.contains(&slot)
    }

    /// Runs with one value for each [`Slot`]. For variables, lazy inputs or an authorizer, use an [`Activation`].
    pub fn eval<'a>(&'a self, inputs: &[Val<'a>]) -> Outcome<'a> {
        let input = |slot: Slot| {
            inputs.get(slot).cloned().ok_or_else(|| EvalError::new(format_args!("no input in slot {slot}")))
        };
        Activation::new(&input).eval(self)
    }
}

#[derive(Debug)]
enum Node {
    Constant(Val<'static>),
    Input(Slot),
    Local(usize),
    Variable(usize),
    /// Some of `variables`, as a map.
    Variables(Range<usize>),
    Path(Box<Path>),
    Call(Box<Call>),
    /// `==` if true, `!=` if false.
    Equals(bool, Box<[Node; 2]>),
    /// `||` if true, `&&` if false: the value that decides.
    Logic(bool, Vec<Node>),
    Conditional(Box<[Node; 3]>),
    /// `in` a list of constants, which costs nothing.
    OneOf(Box<Node>, crate::ListVal<'static>),
    Or(Box<[Node; 2]>),
    OrValue(Box<[Node; 2]>),
    List(Vec<Member>),
    /// With a type's name if it is an object.
    Map(Option<Str>, Vec<(Node, Member)>),
    Loop(Box<Comprehension>),
    Bind(Binding, Box<[Node; 2]>),
}

#[derive(Debug)]
struct Member {
    value: Node,
    is_optional: bool,
}

/// A value and the selections and indexes that follow it.
#[derive(Debug)]
struct Path {
    base: Node,
    base_cost: u64,
    steps: Vec<(Key, Selection)>,
}

#[derive(Debug)]
enum Key {
    /// As written, and as an object's property is named.
    Field(Str, Str),
    Computed(Node),
}

#[derive(Debug)]
struct Call {
    /// More than one if an argument is `dyn`.
    overloads: Vec<&'static Overload>,
    args: Vec<Node>,
    /// The second argument, if it is a constant pattern.
    pattern: Option<Regex>,
}

#[derive(Debug)]
struct Comprehension {
    kind: Loop,
    has_two_variables: bool,
    range: Node,
    filter: Option<Node>,
    body: Node,
    /// The nodes in the filter and the body. Upstream charges nothing for some, so each round counts them as work.
    round_work: usize,
}
