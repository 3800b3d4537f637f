//! What must hold of an etcd before a server starts on it.

use std::time::Duration;

use bytes::Bytes;

use crate::failure::Cause;
use crate::messages::{Condition, Outcome, Page, Range, Transaction};
use crate::reads::READ_TIME;
use crate::state::Etcd;

/// How long a server that starts waits for etcd.
pub const START_TIME: Duration = Duration::from_secs(20);

pub async fn confirm(etcd: &Etcd) -> Result<(), String> {
    let prefix = etcd.codec.prefix();
    let everything = Bytes::from_static(b"\0");
    let any_key = Range { end: everything.clone(), limit: 1, ..Range::of(everything) };
    let reached = etcd.members.insist::<Page>(Range::METHOD, &Range::of(prefix.to_owned()), START_TIME).await;
    reached.map_err(|failure| match failure.cause {
        Cause::PermissionDenied => {
            format!("etcd's user has no permission for the prefix {prefix}: {}", failure.message)
        }
        _ => failure.message,
    })?;
    // kine knows only the few shapes of transaction that kube-apiserver sends. This one changes nothing.
    let conditions = ["a", "b"].map(|name| Condition::new(format!("{}{name}", etcd.journal_prefix).into(), 0)).into();
    let probe = Transaction { conditions, operations: Vec::new() };
    if let Err(failure) = etcd.members.call::<Outcome>(Transaction::METHOD, &probe, READ_TIME).await
        && failure.cause == Cause::Unsupported
    {
        return Err(format!("this is kine or another stand-in for etcd, which is not supported: {}", failure.message));
    }
    match etcd.members.call::<Page>(Range::METHOD, &any_key, READ_TIME).await {
        Err(failure) if failure.cause == Cause::PermissionDenied => Err(format!(
            "etcd's user needs permission to read every key, not only {prefix}, since the server follows each revision; \
             grant it with `etcdctl role grant-permission ROLE read '' --from-key`: {}",
            failure.message
        )),
        _ => Ok(()),
    }
}
