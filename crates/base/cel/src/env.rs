//! What an expression may refer to.

use std::sync::Arc;

use wherry_object::Str;

use wherry_release::Version;

use crate::library::{self, Library, Overload};
use crate::types::Fields;
use crate::{EvalError, Issues, Program, Shape, Type, Variable, check, cost, eval, syntax};

/// The position of an input among those that an [`Env`] declares, counted from 0.
pub type Slot = usize;

#[derive(Clone, Debug, thiserror::Error)]
pub enum CompileError {
    /// Faults of syntax or types. Upstream puts `compilation failed: ` before them.
    #[error(transparent)]
    Invalid(#[from] Issues),
    /// A constant that cannot be computed. Upstream puts `program instantiation failed: ` before it.
    #[error(transparent)]
    Instantiation(#[from] EvalError),
}

/// Inputs, variables and libraries. Cheap to make and to clone.
#[derive(Clone)]
pub struct Env {
    libraries: Vec<&'static Library>,
    inputs: Vec<(Str, Type)>,
    variables: Option<Arc<Vec<(Str, Type)>>>,
    has_object_literals: bool,
    has_bind: bool,
    pub(crate) has_mixed_literals: bool,
    size_hints: Option<Arc<Shape>>,
}

impl Env {
    /// For an expression that is being written. A release offers it the libraries of the one before,
    /// so that a cluster can be rolled back.
    pub fn for_new_expressions(version: Version) -> Env {
        let mut libraries = vec![library::standard()];
        if version >= Version::V1_35 {
            libraries.push(library::extended_lists());
        }
        Env {
            libraries,
            inputs: Vec::new(),
            variables: None,
            has_object_literals: false,
            has_bind: false,
            has_mixed_literals: false,
            size_hints: None,
        }
    }

    /// For an expression that is already stored: every library.
    pub fn for_stored_expressions() -> Env {
        Env::for_new_expressions(Version::NEWEST)
    }

    pub fn with_library(mut self, library: &'static Library) -> Env {
        self.libraries.push(library);
        self
    }

    /// Declares the input in the next [`Slot`]. Its name may hold dots.
    pub fn with_input(mut self, name: &str, ty: Type) -> Env {
        self.inputs.push((name.into(), ty));
        self
    }

    /// Declares `variables`, which [`Env::compile_variable`] fills.
    pub fn with_variables(mut self) -> Env {
        self.variables.get_or_insert_default();
        self
    }

    /// Declares the variables of `other`, with the types that they have there.
    pub fn with_variables_of(self, other: &Env) -> Env {
        Env { variables: other.variables.clone(), ..self }
    }

    /// Allows `Object{..}`, `Object.spec{..}`, `JSONPatch{..}` and `jsonpatch.escapeKey`.
    pub fn with_object_literals(self) -> Env {
        Env { has_object_literals: true, ..self }.with_library(library::json_patch())
    }

    /// Allows lists and maps whose members have several types.
    pub fn with_mixed_literals(self) -> Env {
        Env { has_mixed_literals: true, ..self }
    }

    /// Allows `cel.bind(name, value, body)`, as device selectors do.
    pub fn with_bind(self) -> Env {
        Env { has_bind: true, ..self }
    }

    /// Bounds [`Program::estimated_cost`] by the sizes of `root`, the shape of `self` and `oldSelf`.
    pub fn with_size_hints(self, root: Arc<Shape>) -> Env {
        Env { size_hints: Some(root), ..self }
    }

    pub fn compile(&self, source: &str) -> Result<Program, CompileError> {
        wherry_budget::pace();
        let mut expr = syntax::parse(
            source,
            syntax::ExtraMacros { sort_by: self.has_function(library::SORT_BY), bind: self.has_bind },
        )?;
        check::check(&mut expr, self).map_err(|faults| Issues::new(source, faults))?;
        let estimated_cost = cost::estimate(&expr, self.size_hints.as_deref());
        Ok(eval::plan(&expr, self, estimated_cost)?)
    }

    /// Compiles `variables.NAME`, and declares it for what is compiled later, even if it has faults.
    pub fn compile_variable(&mut self, name: &str, source: &str) -> Variable {
        fn declared(ty: &Type) -> Type {
            match ty {
                Type::Optional(_) | Type::Type(_) | Type::Opaque(_) | Type::Object(_) => Type::Dyn,
                _ => ty.map_parameters(declared),
            }
        }
        let program = self.compile(source);
        let ty = program.as_ref().map_or(Type::Dyn, |program| declared(program.result_type()));
        Arc::make_mut(self.variables.get_or_insert_default()).push((name.into(), ty));
        Variable { name: name.into(), program }
    }

    pub(crate) fn input(&self, name: &str) -> Option<(Slot, &Type)> {
        self.inputs.iter().rposition(|(own, _)| own == name).map(|slot| (slot, &self.inputs[slot].1))
    }

    pub(crate) fn variables(&self) -> &[(Str, Type)] {
        self.variables.as_deref().map_or(&[], Vec::as_slice)
    }

    /// The type of `variables`, if that is declared.
    pub(crate) fn variables_type(&self) -> Option<Type> {
        Some(Type::with_fields("kubernetes.variables", Fields::Listed(self.variables.clone()?)))
    }

    pub(crate) fn overloads(&self, function: &str) -> impl Iterator<Item = &'static Overload> {
        self.libraries.iter().flat_map(move |library| library.overloads(function))
    }

    pub(crate) fn has_function(&self, function: &str) -> bool {
        self.overloads(function).next().is_some()
    }

    pub(crate) fn literal_type(&self, name: &str) -> Option<Type> {
        match name {
            _ if !self.has_object_literals => None,
            "JSONPatch" => {
                let fields =
                    [("op", Type::String), ("path", Type::String), ("from", Type::String), ("value", Type::Dyn)];
                Some(Type::object(name, fields))
            }
            _ => (name == "Object" || name.starts_with("Object.")).then(|| Type::with_fields(name, Fields::Open)),
        }
    }
}
