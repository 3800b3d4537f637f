use std::fmt;

use wherry_object::time::{self, Timestamp};
use wherry_object::{Quantity, Value};
use wherry_schema::builtin::tables;

use crate::outlined::ANY;

view!(Text, &ANY, Value::literal(""));
view!(Int, &ANY, Value::Int(0));
view!(Flag, &ANY, Value::Bool(false));
view!(
    /// Bytes, held as base64.
    Blob, &ANY, Value::Null
);
view!(Time, &ANY, Value::Null);
view!(
    /// A resource quantity.
    Amount, &tables::API_RESOURCE_QUANTITY, Value::literal("0")
);
view!(IntOrText, &ANY, Value::Int(0));
view!(
    /// A float, or JSON of any form. Read it with `raw`.
    Json, &ANY, Value::Null
);

impl<'a> Text<'a> {
    #[inline]
    pub fn get(self) -> &'a str {
        self.0.value.text()
    }

    #[inline]
    pub fn opt(self) -> Option<&'a str> {
        self.0.value.as_str()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.get().is_empty()
    }
}

impl PartialEq<&str> for Text<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.get() == *other
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.get())
    }
}

impl Int<'_> {
    #[inline]
    pub fn get(self) -> i64 {
        self.opt().unwrap_or(0)
    }

    #[inline]
    pub fn opt(self) -> Option<i64> {
        self.0.value.as_int()
    }
}

impl Flag<'_> {
    #[inline]
    pub fn get(self) -> bool {
        self.opt().unwrap_or(false)
    }

    #[inline]
    pub fn opt(self) -> Option<bool> {
        self.0.value.as_bool()
    }
}

impl Blob<'_> {
    pub fn get(self) -> Vec<u8> {
        wherry_schema::decode_bytes(self.0.value.text()).unwrap_or_default()
    }

    /// The number of bytes, without decoding them.
    pub fn len(self) -> usize {
        self.0.value.text().trim_end_matches('=').len() * 3 / 4
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }
}

impl Time<'_> {
    pub fn opt(self) -> Option<Timestamp> {
        time::parse_rfc3339(self.0.value.as_str()?).ok()
    }
}

impl Amount<'_> {
    pub fn get(self) -> Quantity {
        self.opt().unwrap_or_default()
    }

    pub fn opt(self) -> Option<Quantity> {
        Quantity::parse(self.0.value.as_str()?).ok()
    }
}

impl<'a> IntOrText<'a> {
    pub fn as_int(self) -> Option<i64> {
        self.0.value.as_int()
    }

    pub fn as_str(self) -> Option<&'a str> {
        self.0.value.as_str()
    }
}

impl fmt::Display for IntOrText<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_str() {
            Some(text) => out.write_str(text),
            None => self.as_int().unwrap_or(0).fmt(out),
        }
    }
}
