use wherry_object::gofmt::is_printable;
use wherry_object::{FieldErrors, Status, Str, Value, value};

use super::{Query, check, read_dry_run};
use crate::PatchType;
use wherry_validation::{MAX_MANAGER_LENGTH, validate_field_manager};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FieldValidation {
    Ignore,
    #[default]
    Warn,
    Strict,
}

/// The options of a create, an update or a patch.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    pub dry_run: bool,
    /// The `fieldManager`, or else the name of the client's program.
    pub manager: Str,
    pub field_validation: FieldValidation,
    pub force: bool,
    pub is_patch: bool,
    pub is_apply: bool,
    /// `fieldManager` and `fieldValidation` as the client gave them, for admission.
    pub given: [Str; 2],
}

impl WriteOptions {
    /// `kind` is `CreateOptions`, `UpdateOptions` or `PatchOptions`.
    pub fn parse(kind: &str, query: &Query<'_>, user_agent: &str, patch: Option<PatchType>) -> Result<Self, Status> {
        let mut errs = FieldErrors::new();
        let (manager, validation, force) =
            (query.text("fieldManager"), query.text("fieldValidation"), query.flag("force"));
        match patch {
            Some(PatchType::Apply) if manager.is_empty() => {
                errs.required("fieldManager", "is required for apply patch")
            }
            Some(PatchType::Apply) | None => {}
            Some(_) if force.is_some() => errs.forbidden("force", "may not be specified for non-apply patch"),
            Some(_) => {}
        }
        validate_field_manager(&mut errs, ("fieldManager", manager), manager);
        let dry_run = read_dry_run(&mut errs, query.all("dryRun"));
        let field_validation = match validation {
            "Ignore" => FieldValidation::Ignore,
            "Strict" => FieldValidation::Strict,
            "" | "Warn" => FieldValidation::Warn,
            other => {
                errs.not_supported(("fieldValidation", other), &["", "Ignore", "Strict", "Warn"]);
                FieldValidation::Warn
            }
        };
        check(kind, &errs)?;
        Ok(WriteOptions {
            is_patch: patch.is_some(),
            is_apply: patch == Some(PatchType::Apply),
            dry_run,
            manager: if manager.is_empty() { program_name(user_agent) } else { manager.into() },
            field_validation,
            force: force.unwrap_or(false),
            given: [manager.into(), validation.into()],
        })
    }

    /// The options as admission sees them, as a `CreateOptions` or `UpdateOptions` object.
    pub fn to_value(&self, kind: &str) -> Value {
        let mut options = value!({
            "apiVersion": "meta.k8s.io/v1",
            "kind": kind,
            "dryRun": self.dry_run.then(|| value!(["All"])),
            "fieldManager": &self.given[0],
            "fieldValidation": &self.given[1],
        });
        options.make_map().retain(|_, value| !value.is_zero());
        options
    }
}

fn program_name(user_agent: &str) -> Str {
    let mut length = 0;
    let printable = user_agent.chars().take_while(|letter| *letter != '/').filter(|letter| is_printable(*letter));
    let fitting = printable.take_while(|letter| {
        length += letter.len_utf8();
        length <= MAX_MANAGER_LENGTH
    });
    fitting.collect()
}
