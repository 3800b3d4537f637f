//! Assertion trees: a partial object whose keys and values may be `(expressions)`.

use wherry_jmespath::{Budget, Error, Expression, Surroundings};
use wherry_object::{Str, Value, format_str, value};

use crate::classic::variables::Scope;
use crate::classic::{Case, Fault, RuleResponse, any_string};
use crate::{Outcome, Request};

const MAX_MISMATCHES: usize = 20;

pub struct Assertion {
    tree: Node,
    /// The context entries that it names as `$name`.
    bindings: Vec<Str>,
}

enum Node {
    Equals(Term),
    List(Vec<Node>),
    Map(Vec<Member>),
}

enum Term {
    Literal(Value),
    Computed(Result<Expression, Fault>),
}

/// `~index.(expression)->name: tree`
struct Member {
    written: Str,
    /// If it applies to each element, the name for the element's index, which may be empty.
    each: Option<Str>,
    key: Term,
    binding: Option<Str>,
    tree: Node,
}

impl Term {
    fn compile(text: &str) -> Term {
        let between =
            |open, close| text.strip_prefix(open)?.strip_suffix(close).filter(|inner: &&str| !inner.is_empty());
        match (between('\\', '\\'), between('(', ')')) {
            (Some(escaped), _) => Term::Literal(escaped.into()),
            (_, Some(source)) if source.starts_with("cel;") => {
                Term::Computed(Err(Fault::new("CEL is not supported in assertion trees")))
            }
            (_, Some(source)) => {
                Term::Computed(Expression::compile(source.trim_start_matches("jp;")).map_err(Fault::from))
            }
            _ => Term::Literal(text.into()),
        }
    }
}

impl Node {
    fn compile(source: &Value) -> Node {
        let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let member = |(written, tree): (&Str, &Value)| {
            let each =
                written.strip_prefix('~').and_then(|rest| rest.split_once('.')).filter(|(name, _)| is_word(name));
            let rest = each.map_or(written.as_str(), |(_, rest)| rest);
            let bound =
                rest.rsplit_once("->").map(|(key, name)| (key.trim(), name.trim())).filter(|(_, name)| is_word(name));
            Member {
                written: written.clone(),
                each: each.map(|(name, _)| name.into()),
                key: Term::compile(bound.map_or(rest, |(key, _)| key)),
                binding: bound.map(|(_, name)| name.into()),
                tree: Node::compile(tree),
            }
        };
        match source {
            Value::Map(map) => Node::Map(map.iter().map(member).collect()),
            Value::List(items) => Node::List(items.iter().map(Node::compile).collect()),
            Value::String(text) => Node::Equals(Term::compile(text)),
            other => Node::Equals(Term::Literal(other.clone())),
        }
    }
}

/// Where `value` differs from the assertion `tree`.
pub fn find_mismatches(tree: &Value, value: &Value, case: &Case<'_>) -> Result<Vec<String>, String> {
    let surroundings = Surroundings { host: case, budget: &Budget::default(), bindings: &[] };
    let mut walk = Walk { surroundings, bindings: Vec::new(), mismatches: Vec::new() };
    walk.check(&Node::compile(tree), value, "").map(|()| walk.mismatches).map_err(|fault| fault.message)
}

impl Assertion {
    pub fn compile(tree: &Value, context: &Value) -> Assertion {
        let names = context.items().iter().map(|entry| Str::from(entry["name"].text()));
        let mut used = std::collections::HashSet::new();
        any_string(tree, &mut |text| {
            let ends_word = |it: char| !it.is_ascii_alphanumeric() && it != '_';
            used.extend(text.split('$').skip(1).filter_map(|rest| rest.split(ends_word).next()).map(Str::from));
            false
        });
        let bindings = names.filter(|name| used.contains(name)).collect();
        Assertion { tree: Node::compile(tree), bindings }
    }

    /// None is a pass.
    pub fn judge(&self, scope: &mut Scope<'_>, request: &Request) -> Result<Option<RuleResponse>, Fault> {
        let bindings =
            self.bindings.iter().map(|name| Ok((name.clone(), scope.get(name)?))).collect::<Result<_, Fault>>()?;
        let asked = request.to_value();
        let kind = &request.parent_kind;
        let payload = value!({
            "object": &request.object,
            "oldObject": &request.old_object,
            "operation": request.operation.as_str(),
            "admissionInfo": {"roles": &asked["roles"], "clusterRoles": &asked["clusterRoles"], "userInfo": &asked["userInfo"]},
            "admissionOperation": !request.user_info.is_null(),
            "namespaceLabels": request.namespace_labels().clone(),
            "requestResource": &asked["resource"],
            "resourceKind": {"group": &kind.group, "version": &kind.version, "kind": &kind.kind, "subResource": &request.subresource},
        });
        let mut walk = Walk { surroundings: scope.surroundings(), bindings, mismatches: Vec::new() };
        walk.check(&self.tree, &payload, "").map_err(|fault| fault.during("failed to apply assertion"))?;
        Ok((!walk.mismatches.is_empty()).then(|| (Outcome::Fail, walk.mismatches.join("; ").into())))
    }
}

struct Walk<'a> {
    surroundings: Surroundings<'a>,
    bindings: Vec<(Str, Value)>,
    mismatches: Vec<String>,
}

impl Walk<'_> {
    /// In these expressions a missing key is null.
    fn compute(&self, expression: &Result<Expression, Fault>, value: &Value) -> Result<Value, Fault> {
        let surroundings = Surroundings { bindings: &self.bindings, ..self.surroundings };
        match expression.as_ref().map_err(Fault::clone)?.search(value, surroundings) {
            Err(Error::UnknownKey(_)) => Ok(Value::Null),
            found => Ok(found?.into_owned()),
        }
    }

    fn note(&mut self, path: &str, problem: std::fmt::Arguments<'_>) {
        if self.mismatches.len() < MAX_MISMATCHES {
            self.mismatches.push(format!("{}: {problem}", path.trim_start_matches('.')));
        }
    }

    fn check(&mut self, node: &Node, value: &Value, path: &str) -> Result<(), Fault> {
        self.surroundings.budget.spend(64 + path.len())?;
        match node {
            Node::Equals(term) => {
                let expected = match term {
                    Term::Literal(literal) => literal.clone(),
                    Term::Computed(expression) => self.compute(expression, value)?,
                };
                if expected.total_cmp(value).is_ne() {
                    self.note(path, format_args!("Invalid value: {value}: Expected value: {expected}"));
                }
            }
            Node::List(nodes) if value.as_list().is_some_and(|items| items.len() == nodes.len()) => {
                for (index, node) in nodes.iter().enumerate() {
                    self.check(node, &value[index], &format_str!("{path}[{index}]"))?;
                }
            }
            Node::List(_) => self.note(path, format_args!("Invalid value: {value}: lengths of slices don't match")),
            Node::Map(members) if members.is_empty() && value.is_null() => {
                self.note(path, format_args!("Invalid value: null: invalid value, must not be null"));
            }
            Node::Map(members) => members.iter().try_for_each(|member| self.member(member, value, path))?,
        }
        Ok(())
    }

    fn member(&mut self, member: &Member, holder: &Value, parent: &str) -> Result<(), Fault> {
        let path = format!("{parent}.{}", member.written);
        self.surroundings.budget.spend(path.len())?;
        let found = match &member.key {
            Term::Literal(key) => holder.get(key.text()).cloned(),
            Term::Computed(expression) => Some(self.compute(expression, holder)?),
        };
        let Some(found) = found else {
            self.note(&path, format_args!("Required value: field not found in the input object"));
            return Ok(());
        };
        let outer = self.bindings.len();
        self.bindings.extend(member.binding.clone().map(|name| (name, found.clone())));
        match (&member.each, &found) {
            (None, _) => self.check(&member.tree, &found, &path)?,
            (Some(name), Value::List(_) | Value::Map(_)) => {
                let indexed = found.items().iter().enumerate().map(|(index, item)| (Value::from(index), item));
                for (index, item) in indexed.chain(found.entries().iter().map(|(key, item)| (key.into(), item))) {
                    let path = format!("{path}[{}]", crate::classic::printed(&index));
                    self.bindings.push((name.clone(), index));
                    self.check(&member.tree, item, &path)?;
                    self.bindings.pop();
                }
            }
            (Some(_), _) => return Err(Fault::new(format!("{}: expected a slice or a map", &path[1..]))),
        }
        self.bindings.truncate(outer);
        Ok(())
    }
}
