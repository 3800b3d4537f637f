//! Reads a repository into units: the sets of manifests that are applied together. Charts and kustomizations are
//! rendered by the user's own `helm`, and `kustomize` or `kubectl`.
//!
//! Invariant: what looks like a manifest is in a unit, or is listed as left out or as unreadable.
//! Invariant: unless the options allow it, nothing is fetched and no plugin runs. The repository is never written to.

mod argo_cd;
mod flux;
mod helm;
mod inventory;
mod kustomization;
mod kustomize;
mod origin;
mod plain;
mod reader;
mod source;
mod tool;
mod tree;
mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use origin::{Location, Manifest};
pub use reader::read;
use wherry_manifests::Fault;

#[derive(Clone, Default)]
pub struct Options {
    /// Written as in a `.gitignore`.
    pub excluded: Vec<String>,
    pub skips_ignore_files: bool,
    pub allows_remote: bool,
    pub allows_plugins: bool,
    /// For the charts that nothing in the repository deploys.
    pub values_files: Vec<PathBuf>,
    pub namespace: Option<String>,
    /// For `${NAME}`, where the repository gives no value.
    pub variables: BTreeMap<String, String>,
    /// What charts are told of the cluster.
    pub kubernetes_version: Option<String>,
    pub api_versions: Vec<String>,
}

/// What applies a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deployer {
    Kubectl,
    Helm,
    /// `oc new-app`, which takes unknown fields.
    Oc,
    Flux,
    ArgoCd {
        is_server_side: bool,
        validates: bool,
    },
}

pub struct Unit {
    /// The folder or file, and the object that deploys it.
    pub name: String,
    pub deployer: Deployer,
    /// For objects that name none.
    pub namespace: Option<String>,
    /// The same for units that are known to go to one cluster.
    pub cluster: Option<String>,
    /// Whether it is a chart or a template that nothing here deploys, and so no part of the cluster that the others go to.
    pub is_undeployed: bool,
    pub manifests: Vec<Manifest>,
}

#[derive(Default)]
pub struct Reading {
    pub units: Vec<Unit>,
    pub unreadable: Vec<Fault>,
    /// Each names what was not read, and why.
    pub left_out: Vec<String>,
}
