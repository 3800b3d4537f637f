//! Wires the `openshift` profile.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use wherry_admission::Configurations;
use wherry_auth::{Link, Mode};
use wherry_openshift::{BrowserSafe, OpenShift, ProjectRoles, Scope, Settings, read_openshift_config};
use wherry_store::Store;

use crate::options::{Options, Profile};

/// Adds what `--openshift-config` says of the plugins to `configurations`.
pub fn parts(
    options: &Options,
    store: &Store,
    address: SocketAddr,
    configurations: &mut Configurations,
) -> Result<Option<OpenShift>> {
    if options.profile != Profile::OpenShift {
        return Ok(None);
    }
    let service_ranges = options.cluster.service_ranges.iter().map(ToString::to_string).collect();
    let mut settings = Settings {
        release: options.release,
        server_url: format!("https://{address}"),
        service_ranges,
        ..Settings::default()
    };
    if let Some(path) = &options.admission.openshift_file {
        for field in read_openshift_config(path, &mut settings, configurations).context("--openshift-config")? {
            tracing::warn!("--openshift-config: {} has no effect here", field.escape_debug());
        }
    }
    Ok(Some(OpenShift::new(store, settings)))
}

/// Scopes bind administrators too, so they are asked first. To ask twice, where a flag names them, changes nothing.
pub fn around_authorizers(links: Vec<Link>) -> Vec<Link> {
    let mut all = vec![Link::Other(Arc::new(Scope)), Link::Mode(Mode::SystemMasters)];
    for link in links {
        match link {
            Link::Mode(Mode::Rbac) => {
                all.extend([Link::Other(Arc::new(BrowserSafe)), link, Link::Other(Arc::new(ProjectRoles))])
            }
            other => all.push(other),
        }
    }
    all
}
