use std::cell::Cell;

use wherry_jmespath::{Budget, Expression, Surroundings};
use wherry_object::{Map, Str, Value, format_str};

use super::Entry;
use crate::classic::{Case, Fault, case, images, set_variable};
use crate::{LookupError, Operation, Query};

/// How many context entries may wait for each other.
const MAX_LOADING_DEPTH: usize = 64;

/// One policy's turn at one case.
pub struct Evaluation<'a> {
    pub case: &'a Case<'a>,
    /// Empty for a policy of the whole cluster.
    pub namespace: &'a str,
    budget: Budget,
    loading_depth: Cell<usize>,
}

impl<'a> Evaluation<'a> {
    pub fn new(case: &'a Case<'a>, namespace: &'a str) -> Evaluation<'a> {
        Evaluation { case, namespace, budget: Budget::default(), loading_depth: Cell::new(0) }
    }

    pub fn afresh(&self) -> Evaluation<'a> {
        Evaluation::new(self.case, self.namespace)
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope {
            evaluation: self,
            operation: self.case.request.operation,
            variables: None,
            unloaded: Vec::new(),
            loaded_bytes: 0,
            stand_ins: None,
        }
    }
}

/// The variables in sight at one place in a rule. What a clone adds stays in the clone.
#[derive(Clone)]
pub struct Scope<'a> {
    pub evaluation: &'a Evaluation<'a>,
    pub operation: Operation,
    /// None while they are still those of the case.
    variables: Option<Value>,
    unloaded: Vec<&'a Entry>,
    loaded_bytes: usize,
    stand_ins: Option<&'a Map>,
}

impl<'a> Scope<'a> {
    pub fn case(&self) -> &'a Case<'a> {
        self.evaluation.case
    }

    /// The same variables under another budget.
    pub fn within<'b>(&self, evaluation: &'b Evaluation<'b>) -> Scope<'b>
    where
        'a: 'b,
    {
        Scope { evaluation, ..self.clone() }
    }

    pub fn budget(&self) -> &'a Budget {
        &self.evaluation.budget
    }

    pub fn surroundings(&self) -> Surroundings<'a> {
        Surroundings { host: self.case(), budget: self.budget(), bindings: &[] }
    }

    pub fn ask(&self, query: Query) -> Result<Value, LookupError> {
        self.case().session.ask(query, self.evaluation.namespace)
    }

    fn variables(&self) -> &Value {
        self.variables.as_ref().unwrap_or_else(|| self.case().variables())
    }

    pub fn variables_mut(&mut self) -> &mut Value {
        let case = self.case();
        self.variables.get_or_insert_with(|| case.variables().clone())
    }

    pub fn set_in_request(&mut self, field: &'static str, value: Value) {
        self.variables_mut().entry("request").set(field, value);
    }

    pub fn set_element(&mut self, element: &Value, index: usize, nesting: usize) {
        let [by_depth, index_by_depth] = match nesting {
            0 => ["element0", "elementIndex0"].map(Str::new_static),
            _ => [format_str!("element{nesting}"), format_str!("elementIndex{nesting}")],
        };
        let added = [
            (Str::new_static("element"), element.clone()),
            (by_depth, element.clone()),
            (Str::new_static("elementIndex"), index.into()),
            (index_by_depth, index.into()),
        ];
        let known = self.variables().entries().as_slice().iter().cloned();
        self.variables = Some(Value::Map(known.chain(added).collect()));
    }

    /// In place of those of the request's object. Images that cannot be read count as none.
    pub fn show_images_of(&mut self, object: &Value) {
        let found = images::extract(object, &[], self.case()).unwrap_or_default();
        self.variables_mut().set("images", images::to_variable(&found));
    }

    pub fn use_values_of(&mut self, rule: &str) {
        self.stand_ins = self.case().values_for(rule);
    }

    /// Whether the CLI's values give this variable, or a part of it.
    pub fn has_stand_in(&self, name: &str) -> bool {
        let mut paths = self.stand_ins.into_iter().flat_map(Map::keys);
        self.case().variables().get(name).is_some() || paths.any(|path| path.split('.').next() == Some(name))
    }

    /// Each is loaded when a query first names it.
    pub fn declare(&mut self, entries: &'a [Entry]) {
        self.unloaded.extend(entries);
        for (path, value) in self.stand_ins.into_iter().flatten() {
            set_variable(self.variables_mut(), path, value);
        }
    }

    pub fn query(&mut self, expression: &Expression) -> Result<Value, Fault> {
        wherry_budget::checkpoint()?;
        expression.root_names().iter().try_for_each(|name| self.load(name))?;
        match expression.search(self.variables(), self.surroundings()) {
            Ok(found) => Ok(found.into_owned()),
            Err(error) => Err(Fault::from(error).during("JMESPath query failed")),
        }
    }

    pub fn get(&mut self, name: &Str) -> Result<Value, Fault> {
        self.load(name).map(|()| self.variables()[name.as_str()].clone())
    }

    fn load(&mut self, name: &Str) -> Result<(), Fault> {
        if name == "images" && self.variables().get("images").is_none() {
            let images = self.case().images()?;
            if !images.is_null() {
                self.variables_mut().set("images", images);
            }
        }
        while let Some(at) = self.unloaded.iter().position(|entry| entry.name == *name) {
            // An entry sees only those before it, so none can wait for itself.
            let from_here = self.unloaded.split_off(at);
            let loaded = self.load_entry(from_here[0]);
            self.unloaded.extend(&from_here[usize::from(loaded.is_ok())..]);
            loaded?;
        }
        Ok(())
    }

    fn load_entry(&mut self, entry: &Entry) -> Result<(), Fault> {
        wherry_budget::checkpoint()?;
        let depth = &self.evaluation.loading_depth;
        if depth.get() >= MAX_LOADING_DEPTH {
            return Err(Fault::grave(format!("more than {MAX_LOADING_DEPTH} context entries wait for each other")));
        }
        depth.update(|depth| depth + 1);
        let loaded = entry.load(self);
        depth.update(|depth| depth - 1);
        let Some(value) = loaded? else { return Ok(()) };
        self.budget().spend_on(&value)?;
        self.loaded_bytes += encoded_size(&value);
        let limit = self.case().configuration.max_context_bytes;
        if limit > 0 && self.loaded_bytes > limit {
            let (name, size) = (&entry.name, self.loaded_bytes);
            return Err(Fault::grave(format!(
                "context size limit exceeded by {name}: {size} bytes exceeds limit of {limit} bytes"
            )));
        }
        let place = self.variables_mut().entry(&entry.name);
        if entry.is_variable() {
            *place = value
        } else {
            case::merge(place, &value)
        }
        Ok(())
    }
}

/// Close to its size as JSON.
fn encoded_size(value: &Value) -> usize {
    match value {
        Value::List(items) => 2 + items.iter().map(encoded_size).sum::<usize>(),
        Value::Map(map) => 2 + map.iter().map(|(key, item)| key.len() + 3 + encoded_size(item)).sum::<usize>(),
        scalar => 3 + scalar.text().len(),
    }
}
