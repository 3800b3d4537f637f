//! A pod template as go-spew prints its Go value, after that has been decoded from protobuf.

use std::fmt::Write;

use wherry_object::Value;
use wherry_release::Version;

use super::layouts::{self, Layout, Layouts};
use super::quantity;

const ZERO_TIME: &str = "{Time:(time.Time){wall:(uint64)0 ext:(int64)0 loc:(*time.Location)<nil>}}";

pub(super) fn pod_template(template: &Value, version: Version) -> String {
    let mut dump = Dump { layouts: layouts::of(version), out: String::with_capacity(8192) };
    dump.typed("v1.PodTemplateSpec", template);
    dump.out
}

struct Dump {
    layouts: &'static Layouts,
    out: String,
}

impl Dump {
    fn typed(&mut self, type_: &str, value: &Value) {
        self.out.extend(["(", type_, ")"]);
        self.bare(type_, value);
    }

    fn bare(&mut self, type_: &str, value: &Value) {
        let is_collection = type_.starts_with("[]") || type_.starts_with("map[");
        if type_.starts_with('*') && value.is_null() || is_collection && value.is_zero() {
            self.out.push_str("<nil>");
        } else if let Some(target) = type_.strip_prefix('*') {
            self.bare(target, value);
        } else if let Some(item_type) = type_.strip_prefix("[]") {
            self.sequence("[", value.items(), "]", |dump, item| dump.bare(item_type, item));
        } else if let Some((_, member_type)) = type_.split_once(']') {
            self.sequence("map[", value.entries().as_slice(), "]", |dump, (key, member)| {
                dump.out.extend([key, ":"]);
                dump.bare(member_type, member);
            });
        } else {
            self.named(type_, value);
        }
    }

    fn named(&mut self, type_: &str, value: &Value) {
        match self.layouts.get(type_) {
            Some(Layout::Named(underlying)) => self.bare(underlying, value),
            Some(Layout::Struct(fields)) => self.sequence("{", fields, "}", |dump, field| {
                dump.out.extend([field.name, ":"]);
                dump.typed(field.type_, field.json.map_or(value, |key| &value[key]));
            }),
            None => self.leaf(type_, value),
        }
    }

    fn leaf(&mut self, type_: &str, value: &Value) {
        let number = value.as_int().unwrap_or(0);
        let text = value.text();
        _ = match type_ {
            "string" => write!(self.out, "{text}"),
            "bool" => write!(self.out, "{}", value.as_bool().unwrap_or(false)),
            "int32" | "int64" => write!(self.out, "{number}"),
            "intstr.IntOrString" => {
                let is_text = u8::from(value.as_str().is_some());
                write!(self.out, "{{Type:(intstr.Type){is_text} IntVal:(int32){number} StrVal:(string){text}}}")
            }
            "resource.Quantity" => quantity::dump(&mut self.out, value.as_str().unwrap_or("0")),
            "v1.Time" if value.is_null() => write!(self.out, "{ZERO_TIME}"),
            // A time or managed fields in a template. Go's dump of a time depends on the machine's zone.
            _ => write!(self.out, "{value}"),
        };
    }

    fn sequence<T>(&mut self, open: &str, items: &[T], close: &str, write: impl Fn(&mut Dump, &T)) {
        self.out.push_str(open);
        for (position, item) in items.iter().enumerate() {
            wherry_budget::pace();
            if position > 0 {
                self.out.push(' ');
            }
            write(self, item);
        }
        self.out.push_str(close);
    }
}
