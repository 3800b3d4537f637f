//! From text to a tree of expressions.

mod issues;
mod lexer;
mod macros;
mod outline;
mod parser;
mod tokens;

pub(crate) use issues::Faults;
pub use issues::{Issue, Issues};
pub(crate) use macros::ExtraMacros;
pub use outline::{Mention, mentions};
pub(crate) use parser::parse;
use wherry_object::Str;

use crate::library::Overload;
use crate::{Slot, Type, Val};

pub(crate) fn is_reserved(word: &str) -> bool {
    const RESERVED: &str = "as break const continue else false for function if import in let loop namespace null package return true var void while";
    RESERVED.split(' ').any(|reserved| reserved == word)
}

pub(crate) struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    /// The byte at which messages about it point.
    pub offset: usize,
    /// The longest way down to a leaf. The parser bounds it, so every pass may recurse.
    pub height: usize,
    /// Whether it is a member of a literal that was marked with `?`.
    pub is_optional_member: bool,
    /// Set by the checker.
    pub ty: Type,
}

impl Expr {
    pub fn new(op: Op, args: Vec<Expr>, offset: usize) -> Expr {
        let height = args.iter().map(|arg| arg.height + 1).max().unwrap_or(0);
        Expr { op, args, offset, height, is_optional_member: false, ty: Type::Dyn }
    }

    pub fn literal(&self) -> Option<&Val<'static>> {
        if let Op::Literal(value) = &self.op { Some(value) } else { None }
    }
}

pub(crate) enum Op {
    /// Stands for what could not be parsed.
    Invalid,
    Literal(Val<'static>),
    /// The checker replaces it with a [`Op::Reference`].
    Name(Str),
    Reference(Reference),
    Select(Str, Selection),
    /// A function or operator. A method's receiver is its first argument.
    Call(Call),
    And,
    Or,
    List,
    /// Keys and values in turn.
    Map,
    /// A type's name, and each field's name and offset.
    Object(Str, Vec<(Str, usize)>),
    /// The range, a filter if there are three arguments, and the body.
    Loop(Loop, Vec<Str>),
    /// A value, and a body that knows it by this name.
    Bind(Binding, Str),
}

pub(crate) struct Call {
    pub function: Str,
    pub is_method: bool,
    /// Those that fit the arguments' types. Set by the checker.
    pub overloads: Vec<&'static Overload>,
}

pub(crate) enum Reference {
    Input(Slot),
    /// A loop's or binding's variable, counted from the outermost.
    Local(usize),
    Variables,
    Type(Str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Selection {
    Required,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Presence,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loop {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`.
    ToList,
    /// `transformMap`: the body gives the value for the same key.
    ToValues,
    /// `transformMapEntry`: the body gives entries.
    ToEntries,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Binding {
    Plain,
    OptMap,
    OptFlatMap,
}
