//! Wordings that the tables of several kinds share.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::prelude::*;

/// How many items of a long list a cell shows.
pub(crate) const SHOWN_ITEMS: usize = 3;

pub(crate) fn text_or(text: impl Into<String>, placeholder: &str) -> String {
    Some(text.into()).filter(|text| !text.is_empty()).unwrap_or_else(|| placeholder.into())
}

/// The first few of `count` items, and how many are left out.
pub(crate) fn abridged(items: impl Iterator<Item = impl Display>, count: usize) -> String {
    let shown = gofmt::join(items.take(SHOWN_ITEMS), ",");
    if count > SHOWN_ITEMS { format!("{shown} + {} more...", count - SHOWN_ITEMS) } else { shown }
}

/// Where a Service's or an Ingress's load balancer can be reached, sorted.
pub(crate) fn balancer_addresses(points: &Value) -> impl Iterator<Item = &str> {
    let addresses = points.items().iter().filter_map(|point| point.get("ip").or(point.get("hostname")));
    addresses.map(Value::text).collect::<BTreeSet<_>>().into_iter()
}
