//! The store's own suite, on the etcd that `ETCD` names.
#![allow(clippy::unwrap_used, clippy::panic)]

mod backends;
#[path = "../../../store/tests/it/model.rs"]
mod model;
#[path = "../../../store/tests/it/suite.rs"]
mod suite;
#[path = "../../../store/tests/it/support.rs"]
mod support;
