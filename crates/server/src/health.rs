//! `/healthz`, `/livez` and `/readyz`.

use wherry_object::gofmt::{self, Quoted};
use wherry_registry::options::Query;

use crate::{Response, Server, respond};

impl Server {
    /// The store's check keeps the name that probes and dashboards know.
    fn checks(&self, endpoint: &str) -> Vec<(&'static str, Result<(), String>)> {
        let mut checks = vec![("ping", Ok(())), ("etcd", self.registry().store.health())];
        if endpoint == "readyz" {
            let is_stopping = *self.stopping.borrow();
            checks.push(("shutdown", if is_stopping { Err("process is shutting down".into()) } else { Ok(()) }));
        }
        checks
    }

    pub(crate) fn serve_health(&self, endpoint: &str, only: &str, query: &Query<'_>) -> Option<Response> {
        let checks = self.checks(endpoint);
        if !only.is_empty() {
            return checks.into_iter().find(|(name, _)| *name == only).map(|(_, result)| match result {
                Ok(()) => respond::text(200, "ok"),
                Err(cause) => respond::text(500, format!("internal server error: {cause}\n")),
            });
        }
        let mut excluded = Vec::from_iter(query.all("exclude").flat_map(|names| names.split(',')).map(str::trim));
        let (mut report, mut has_failed) = (String::new(), false);
        for (name, result) in &checks {
            report += &match result {
                _ if excluded.contains(name) => format!("[+]{name} excluded: ok\n"),
                Ok(()) => format!("[+]{name} ok\n"),
                // Anyone may read this page, so the cause is kept for the check's own.
                Err(_) => format!("[-]{name} failed: reason withheld\n"),
            };
            has_failed |= result.is_err() && !excluded.contains(name);
        }
        excluded.retain(|name| checks.iter().all(|(known, _)| known != name));
        if !excluded.is_empty() {
            let names = gofmt::join(excluded.into_iter().map(Quoted), ",");
            report += &format!("warn: some health checks cannot be excluded: no matches for {names}\n");
        }
        Some(match (has_failed, query.all("verbose").next()) {
            (true, _) => respond::text(500, format!("{report}{endpoint} check failed\n")),
            (false, Some(_)) => respond::text(200, format!("{report}{endpoint} check passed\n")),
            (false, None) => respond::text(200, "ok"),
        })
    }
}
