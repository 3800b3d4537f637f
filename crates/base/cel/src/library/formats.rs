//! `format.dns1123Label().validate(..)` and its kin.

use wherry_object::net::Url;
use wherry_object::{formats, names};

use super::Library;
use crate::cost::prices::pattern_match;
use crate::cost::{size_of, traversal};
use crate::{Estimate, Opaque, Price, Val};

#[derive(Clone, Copy, Debug)]
struct NamedFormat {
    name: &'static str,
    /// The length of the pattern that upstream charges for.
    pattern_length: u64,
    problems: fn(&str) -> Vec<String>,
}

impl Opaque for NamedFormat {
    fn type_name(&self) -> &'static str {
        "kubernetes.NamedFormat"
    }

    fn equals(&self, other: &dyn Opaque) -> bool {
        other.downcast::<NamedFormat>().is_some_and(|other| other.name == self.name)
    }
}

const VALIDATE: Price = Price::new(
    |args| Estimate::of(traversal(args[1].size.max).saturating_mul(32)),
    |args| {
        let format = if let Val::Opaque(value) = &args[0] { value.downcast::<NamedFormat>() } else { None };
        format.map_or(1, |format| pattern_match(size_of(&args[1]), format.pattern_length))
    },
);

/// A prefix may end in a dash, since more will follow. Upstream masks the character before it too.
fn completed(prefix: &str) -> String {
    let mut rest = prefix.strip_suffix('-').unwrap_or_default().chars();
    rest.next_back().map_or_else(|| prefix.into(), |_| format!("{}a", rest.as_str()))
}

fn unless(format: &str, text: &str, problem: &str) -> Vec<String> {
    if formats::find(format).is_some_and(|is_valid| is_valid(text)) { Vec::new() } else { vec![problem.into()] }
}

macro_rules! named_formats {
    ($($name:literal, $pattern_length:literal, $problems:expr;)*) => {
        fn find(name: &str) -> Option<NamedFormat> {
            match name {
                $($name => Some(NamedFormat { name: $name, pattern_length: $pattern_length, problems: $problems }),)*
                _ => None,
            }
        }

        fn declare_constants(library: &mut Library) {
            $(library.function(concat!("format.", $name), "-> kubernetes.NamedFormat", Price::UNIT, |_| {
                Ok(find($name).map_or(Val::Null, Val::opaque))
            });)*
        }
    };
}

named_formats! {
    "dns1123Label", 30, names::dns1123_label;
    "dns1123Subdomain", 60, names::dns1123_subdomain;
    "dns1035Label", 30, names::dns1035_label;
    "dns1123LabelPrefix", 30, |text| names::dns1123_label(&completed(text));
    "dns1123SubdomainPrefix", 60, |text| names::dns1123_subdomain(&completed(text));
    "dns1035LabelPrefix", 30, |text| names::dns1035_label(&completed(text));
    "qualifiedName", 60, names::qualified_name;
    "labelValue", 40, names::label_value;
    "uri", 1103, |text| Url::parse_request_uri(text).err().into_iter().collect();
    "uuid", 70, |text| unless("uuid", text, "does not match the UUID format");
    "byte", 84, |text| unless("byte", text, "invalid base64");
    "date", 71, |text| unless("date", text, "invalid date");
    "datetime", 71, |text| unless("datetime", text, "invalid datetime");
}

pub(super) fn declare(library: &mut Library) {
    declare_constants(library);
    library.function("format.named", "string -> optional(kubernetes.NamedFormat)", Price::UNIT, |call| {
        Val::optional(find(call.text(0)?).map(Val::opaque))
    });
    library.method("validate", "kubernetes.NamedFormat, string -> optional(list(string))", VALIDATE, |call| {
        let problems = (call.opaque::<NamedFormat>(0)?.problems)(call.text(1)?);
        if problems.is_empty() {
            return Ok(Val::NONE);
        }
        Val::optional(Some(Val::list(problems.into_iter().map(Val::from).collect())?))
    });
}
