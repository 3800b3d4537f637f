//! Finds the route that a request was sent to.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use wherry_policy::{Route, Routes};

/// How long an API server may still call a route that this replica has moved on from.
const MEMORY: Duration = Duration::from_secs(120);
const MOST_FORMER: usize = 256;
/// How long a request waits for this replica to hear of the policies that its route is for.
const CATCH_UP: Duration = Duration::from_millis(500);

pub(crate) type Latest = watch::Receiver<Option<Arc<Routes>>>;

/// Each with when it was replaced, if it has been.
type Known = HashMap<String, (Arc<Route>, Option<Instant>)>;

pub(crate) struct Routing(watch::Receiver<Known>);

impl Routing {
    /// Returns once there are routes.
    pub async fn start(mut latest: Latest) -> Routing {
        _ = latest.wait_for(Option::is_some).await;
        let (known, receiver) = watch::channel(Known::new());
        let update = move |latest: &mut Latest| {
            if let Some(routes) = latest.borrow_and_update().clone() {
                known.send_modify(|known| take_in(known, &routes));
            }
        };
        update(&mut latest);
        tokio::spawn(async move {
            while latest.changed().await.is_ok() {
                update(&mut latest);
            }
        });
        Routing(receiver)
    }

    pub async fn find(&self, path: &str) -> Option<Arc<Route>> {
        let known = || self.0.borrow().get(path).map(|(route, _)| route.clone());
        if let Some(route) = known() {
            return Some(route);
        }
        let stand_in = Route::standing_in_for(path)?;
        _ = tokio::time::timeout(CATCH_UP, self.0.clone().wait_for(|known| known.contains_key(path))).await;
        known().or_else(|| Some(Arc::new(stand_in)))
    }
}

fn take_in(known: &mut Known, routes: &Routes) {
    let now = Instant::now();
    for (_, replaced) in known.values_mut() {
        replaced.get_or_insert(now);
    }
    known.extend(routes.all.iter().map(|route| (route.path.clone(), (route.clone(), None))));
    let mut times = Vec::from_iter(known.values().filter_map(|(_, replaced)| *replaced));
    times.sort_unstable_by(|a, b| b.cmp(a));
    let too_old = times.get(MOST_FORMER).copied();
    known.retain(|_, (_, replaced)| replaced.is_none_or(|at| at.elapsed() < MEMORY && Some(at) > too_old));
}
