//! The backends that `suite` and `model` run on. The crate for etcd has a file like this one.

use tempfile::TempDir;
use wherry_store::*;

/// A store that keeps its folder alive.
pub struct Fixture {
    pub store: Store,
    _folder: Option<TempDir>,
}

pub fn in_memory(limits: Limits) -> Fixture {
    Fixture { store: Store::in_memory_with(limits), _folder: None }
}

pub fn on_disk(limits: Limits) -> Fixture {
    let folder = TempDir::new().unwrap();
    Fixture { store: Store::open_with(folder.path(), limits).unwrap(), _folder: Some(folder) }
}

/// Declares each test once per backend.
macro_rules! on_each_backend {
    ($($test:ident),* $(,)?) => {
        $crate::backends::on_each_backend!(@in in_memory: $($test)*);
        $crate::backends::on_each_backend!(@in on_disk: $($test)*);
    };
    (@in $backend:ident: $($test:ident)*) => {
        mod $backend {
            $(#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $test() {
                super::$test($crate::backends::$backend).await;
            })*
        }
    };
}
pub(crate) use on_each_backend;

pub type Open = fn(Limits) -> Fixture;
