//! Builds the chain of authorizers.

use anyhow::{Result, bail};
use wherry_auth::{Link, Mode};

use crate::options::Options;

pub fn links(options: &Options) -> Result<Vec<Link>> {
    options.access.modes.iter().map(|name| link(name)).collect()
}

/// An authorizer that needs no settings, by its name in `--authorization-mode`.
fn link(name: &str) -> Result<Link> {
    Ok(match name {
        "AlwaysAllow" => Link::Mode(Mode::AlwaysAllow),
        "AlwaysDeny" => Link::Mode(Mode::AlwaysDeny),
        "Node" => Link::Mode(Mode::Node),
        "RBAC" => Link::Mode(Mode::Rbac),
        "SystemMasters" => Link::Mode(Mode::SystemMasters),
        _ => bail!("--authorization-mode: wherry does not have the authorizer {name:?}"),
    })
}
