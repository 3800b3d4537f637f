//! The node ports that are taken, kept as kube-apiserver keeps them, so that the two can share an etcd: one
//! RangeAllocation, whose data is a number with a bit for each port of its range.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use wherry_store::{Collection, Key, Object, Write};

use crate::prelude::*;

const NAME: &str = "servicenodeports";

pub(super) struct PortMap {
    stored: Option<Arc<Object>>,
    pub taken: BTreeSet<i64>,
}

impl PortMap {
    pub fn read(ranges: &Collection) -> PortMap {
        let stored = ranges.get("", NAME);
        let allocation = stored.as_ref().map(|stored| stored.tree()).unwrap_or_default();
        let first = allocation["range"].text().split('-').next().and_then(|first| first.parse::<u16>().ok());
        let bytes = BASE64_STANDARD.decode(allocation["data"].text()).unwrap_or_default();
        let bits = bytes.iter().rev().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
        let taken = (i64::from(first.unwrap_or(0))..).zip(bits).filter_map(|(port, is_set)| is_set.then_some(port));
        PortMap { stored, taken: taken.collect() }
    }

    /// A port outside the range is left out, since nobody else can be given it.
    pub fn write(&self, ranges: &Collection, range: &RangeInclusive<u16>) -> Write {
        let (first, last, mut bytes) = (*range.start(), *range.end(), Vec::new());
        for offset in self.taken.range(i64::from(first)..=last.into()).map(|port| *port as usize - usize::from(first)) {
            bytes.resize(offset / 8 + 1, 0u8);
            bytes[offset / 8] |= 1 << (offset % 8);
        }
        bytes.reverse();
        let (range, data) = (format!("{first}-{last}"), BASE64_STANDARD.encode(bytes));
        let allocation = value!({"apiVersion": "v1", "kind": "RangeAllocation", "range": range, "data": data});
        Write::putting(ranges, Key::new("", NAME), wherry_store::Draft::plain(allocation), self.stored.as_deref())
    }
}
