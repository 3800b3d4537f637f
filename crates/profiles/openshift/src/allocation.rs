//! Gives each namespace a block of user IDs and an SELinux level that no other has.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use tokio::sync::Mutex;
use wherry_auth::User;
use wherry_object::{Status, Str, Value, value};
use wherry_registry::{Call, Claim, Client, Hooks, Patch, PatchType, Registry};
use wherry_store::{Index, Key, Mirror, Object, Store, Write, WriteError};
use wherry_views::Edit;
use wherry_views::core_v1::NamespaceMut;

use crate::scc::{GROUPS, LEVEL, UID_RANGE, parse_block};

const COUNTERS: &str = "counters.wherry.internal";
const COUNTER: &str = "user-id-blocks";
const NEXT: &str = "next";
const FIRST_ID: i64 = 1_000_000_000;
const BLOCK_SIZE: i64 = 10_000;
const BLOCKS: i64 = 100_000;
/// A range that an administrator has made wider than this is no claim to all that it covers.
const MOST_BLOCKS_HELD: usize = 1000;

pub(crate) struct Allocator {
    stored: Mirror<Held>,
    store: Store,
    /// So that this server's requests do not clash with each other.
    turn: Mutex<()>,
}

/// The blocks that the stored namespaces' ranges touch.
#[derive(Default)]
struct Held {
    by_namespace: HashMap<Str, RangeInclusive<i64>>,
    holders: HashMap<i64, usize>,
}

impl Index for Held {
    fn apply(&mut self, key: &Key, namespace: Option<&Arc<Object>>) {
        for block in self.by_namespace.remove(&key.name).into_iter().flatten() {
            if let Some(others @ 1..) = self.holders.remove(&block).map(|count| count - 1) {
                self.holders.insert(block, others);
            }
        }
        let ids = namespace.and_then(|it| parse_block(it.tree().annotations().get(UID_RANGE)?.text()));
        let blocks = ids
            .map(|ids| (ids.start() - FIRST_ID).div_euclid(BLOCK_SIZE)..=(ids.end() - FIRST_ID).div_euclid(BLOCK_SIZE));
        if let Some(blocks) = blocks.filter(|blocks| blocks.clone().nth(MOST_BLOCKS_HELD).is_none()) {
            for block in blocks.clone() {
                *self.holders.entry(block).or_default() += 1;
            }
            self.by_namespace.insert(key.name.clone(), blocks);
        }
    }
}

/// Every fifth pair of categories, in their order: `c1,c0`, `c2,c0`, `c2,c1`, `c3,c0`.
fn level_of(block: i64) -> String {
    let pair = 5 * block;
    let higher = ((8 * pair + 1).isqrt() + 1) / 2;
    format!("s0:c{higher},c{}", pair - higher * (higher - 1) / 2)
}

impl Allocator {
    pub fn new(store: &Store) -> Allocator {
        Allocator { stored: Mirror::new(store.collection("namespaces")), store: store.clone(), turn: Mutex::default() }
    }

    /// Moves a stored counter past the block. So no replica gives it out again, and once freed it is the last to be used.
    async fn take_block(&self, is_dry_run: bool) -> Result<i64, Status> {
        let _turn = self.turn.lock().await;
        let counters = self.store.collection(COUNTERS);
        loop {
            let counter = counters.get("", COUNTER);
            let next = counter.as_ref().and_then(|it| it.parse()[NEXT].as_int()).unwrap_or(0).clamp(0, BLOCKS);
            let block = self.first_free(next).ok_or_else(|| Status::internal("every block of user IDs is taken"))?;
            if is_dry_run {
                return Ok(block);
            }
            let moved = wherry_store::Draft::plain(value!({(NEXT): block + 1}));
            match self.store.write(Write::putting(&counters, Key::new("", COUNTER), moved, counter.as_deref())).await {
                Ok(_) => return Ok(block),
                Err(WriteError::Unavailable(cause)) => return Err(Status::internal(cause)),
                Err(_) => {}
            }
        }
    }

    fn first_free(&self, from: i64) -> Option<i64> {
        let stored = self.stored.read();
        (from..BLOCKS).chain(0..from).find(|block| !stored.holders.contains_key(block))
    }
}

fn annotate_if_absent(namespace: &mut Value, key: &str, text: impl Into<Value>) {
    if !namespace.annotations().contains_key(key) {
        NamespaceMut::of(namespace).metadata().ensure().annotations().insert(key, text);
    }
}

#[async_trait]
impl Hooks for Allocator {
    async fn before_write(
        &self,
        call: &Call<'_>,
        namespace: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        if call.subresource.is_some() || namespace.annotations().contains_key(UID_RANGE) {
            return Ok(None);
        }
        // An update that leaves the ranges out, such as a `kubectl replace`, must not move a namespace's files out of reach.
        if let Some(old) = old.filter(|old| old.annotations().contains_key(UID_RANGE)) {
            for key in [UID_RANGE, GROUPS, LEVEL] {
                if let Some(kept) = old.annotations().get(key) {
                    annotate_if_absent(namespace, key, kept);
                }
            }
            return Ok(None);
        }
        let block = self.take_block(call.is_dry_run()).await?;
        let range = format!("{}/{BLOCK_SIZE}", FIRST_ID + block * BLOCK_SIZE);
        annotate_if_absent(namespace, UID_RANGE, range.as_str());
        annotate_if_absent(namespace, GROUPS, range);
        annotate_if_absent(namespace, LEVEL, level_of(block));
        Ok(None)
    }

    fn follows_commits(&self) -> bool {
        false
    }
}

/// Writes each namespace that lacks its ranges, which gives it them. No plugin is asked, since none is ready yet.
pub(crate) async fn complete_stored(registry: &Registry) -> Result<(), Status> {
    let user = User::server();
    let client = Client::new(registry, &user, "cluster-policy-controller").without_admission();
    let namespaces = registry.store.collection("namespaces").snapshot();
    let nothing = Patch::new(PatchType::Merge, Value::empty_map());
    let lacking =
        namespaces.range(None, None).filter(|namespace| !namespace.tree().annotations().contains_key(UID_RANGE));
    try_join_all(lacking.map(|namespace| client.patch(("v1", "namespaces"), "", &namespace.key().name, &nothing)))
        .await
        .map(drop)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_block_has_a_level_of_its_own() {
        assert_eq!([level_of(0), level_of(66), level_of(BLOCKS - 1)], ["s0:c1,c0", "s0:c26,c5", "s0:c1000,c495"]);
        assert_eq!(HashSet::<_>::from_iter((0..BLOCKS).map(level_of)).len(), BLOCKS as usize);
    }
}
