//! Builds the chain of authorizers.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use wherry_auth::delegation::{AuthorizationConfiguration, WebhookAuthorizer, WebhookSettings, Webhooks};
use wherry_auth::{Link, Mode};

use super::files::load;
use super::reload::Reloads;
use crate::options::{Options, Profile};

pub fn links(options: &Options, reloads: &mut Reloads) -> Result<Vec<Link>> {
    let named = named_links(options, reloads)?;
    Ok(if options.profile == Profile::OpenShift { super::openshift::around_authorizers(named) } else { named })
}

fn named_links(options: &Options, reloads: &mut Reloads) -> Result<Vec<Link>> {
    let access = &options.access;
    if let Some(path) = &access.authorization_file {
        return from_file(path, reloads);
    }
    let by_name = |name: &String| match &access.webhook_file {
        Some(path) if name == "Webhook" => {
            let settings = WebhookSettings::from_flags(
                path.clone(),
                access.webhook_version,
                [access.allowed_memory, access.refused_memory],
            );
            let place = Webhooks::default();
            place.replace(vec![WebhookAuthorizer::new(settings).context("--authorization-webhook-config-file")?]);
            Ok(Link::Other(Arc::new(place)))
        }
        _ => link(name).context("--authorization-mode"),
    };
    access.modes.iter().map(by_name).collect()
}

/// An authorizer that needs no settings, by its name in `--authorization-mode`.
fn link(name: &str) -> Result<Link> {
    Ok(match name {
        "AlwaysAllow" => Link::Mode(Mode::AlwaysAllow),
        "AlwaysDeny" => Link::Mode(Mode::AlwaysDeny),
        "Node" => Link::Mode(Mode::Node),
        "RBAC" => Link::Mode(Mode::Rbac),
        "Scope" => Link::Other(Arc::new(wherry_openshift::Scope)),
        "SystemMasters" => Link::Mode(Mode::SystemMasters),
        _ => bail!("wherry does not have the authorizer {name:?}"),
    })
}

/// What a configuration file lists: the other authorizers, and the webhooks before each of them and after the last.
struct Layout {
    modes: Vec<String>,
    webhooks: Vec<Vec<WebhookAuthorizer>>,
}

fn read_layout(path: &Path) -> Result<Layout> {
    load("authorization-config", path, |contents| {
        let (mut modes, mut webhooks, mut pending) = (Vec::new(), Vec::new(), Vec::new());
        for (index, entry) in
            wherry_config::parse::<AuthorizationConfiguration>(contents)?.authorizers.into_iter().enumerate()
        {
            match entry.webhook {
                Some(settings) => {
                    pending.push(WebhookAuthorizer::new(settings).context(format!("authorizers[{index}].webhook"))?)
                }
                None => {
                    link(&entry.mode).context(format!("authorizers[{index}].type"))?;
                    modes.push(entry.mode);
                    webhooks.push(std::mem::take(&mut pending));
                }
            }
        }
        webhooks.push(pending);
        anyhow::Ok(Layout { modes, webhooks })
    })
}

fn from_file(path: &Path, reloads: &mut Reloads) -> Result<Vec<Link>> {
    let (Layout { modes, webhooks }, path) = (read_layout(path)?, path.to_owned());
    let places = Vec::from_iter(webhooks.iter().map(|_| Arc::<Webhooks>::default()));
    let mut links = Vec::new();
    for (index, (place, webhooks)) in places.iter().zip(webhooks).enumerate() {
        place.replace(webhooks);
        links.push(Link::Other(place.clone()));
        links.extend(modes.get(index).map(|name| link(name)).transpose()?);
    }
    reloads.follow([&path.clone()], move || {
        let layout = read_layout(&path)?;
        ensure!(layout.modes == modes, "--authorization-config: only webhooks can change without a restart");
        places.iter().zip(layout.webhooks).for_each(|(place, webhooks)| place.replace(webhooks));
        Ok(())
    });
    Ok(links)
}
