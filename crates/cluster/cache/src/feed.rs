//! What has changed in a collection since one reader last asked.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::{Collection, Index, Key, Mirror, Object};

#[derive(Default)]
pub struct Changes {
    /// What each key now holds.
    pub objects: HashMap<Key, Option<Arc<Object>>>,
    /// Otherwise `objects` is all that there is, and whatever else the reader knows of is gone.
    pub follows_on: bool,
}

#[derive(Default)]
struct Unread(Mutex<Changes>);

impl Index for Unread {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        self.0.get_mut().objects.insert(key.clone(), object.cloned());
    }
}

pub struct Feed {
    pub collection: Collection,
    unread: Mirror<Unread>,
}

impl Feed {
    pub fn new(collection: Collection) -> Feed {
        Feed { unread: Mirror::new(collection.clone()), collection }
    }

    /// Covers every write that has been answered.
    pub fn take(&self) -> Changes {
        std::mem::replace(&mut self.unread.read().0.lock(), Changes { follows_on: true, ..Changes::default() })
    }
}
