use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use parking_lot::Mutex;
use wherry_auth::{Attributes, User};
use wherry_cluster::Origin;
use wherry_object::{Status, Str};

use crate::options::WriteOptions;
use crate::{Kind, Parent, Registry, Resource, Subresource};

/// More than any client shows; the server also limits the size of the headers.
const MAX_WARNINGS: usize = 1000;
/// Shorter steps explain no slow request.
const NOTABLE_STEP: Duration = Duration::from_millis(1);
const MAX_STEPS: usize = 64;

/// What the steps of a request have to say besides its answer.
#[derive(Default)]
pub struct Notes {
    warnings: Mutex<Vec<String>>,
    annotations: Mutex<BTreeMap<Str, String>>,
    pub origin: Origin,
    /// What the policy plugin's mutating phase leaves for its validating phase, since an object has no UID before that.
    pub mutation_results: Mutex<Option<Box<dyn Any + Send>>>,
    /// The namespaces that creates must not outlive. A client's notes serve its requests in all of them.
    pub(crate) namespaces: Mutex<BTreeMap<Str, Arc<Parent>>>,
    /// Whether a write has failed, and may have been made all the same.
    pub(crate) is_in_doubt: AtomicBool,
    /// See [`crate::Traits::counts_empty_lists`].
    pub(crate) has_empty_list: AtomicBool,
    /// Those of the request's body.
    pub(crate) spellings: Mutex<wherry_schema::Spellings>,
    steps: Mutex<Vec<(&'static str, Duration)>>,
    pub(crate) trace: Option<Box<crate::trace::Trace>>,
}

impl Notes {
    pub fn warn(&self, warning: impl Into<String>) {
        let (warning, mut warnings) = (warning.into(), self.warnings.lock());
        if !warning.is_empty() && warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// For the audit log. The first value of a key stays.
    pub fn annotate(&self, key: impl Into<Str>, value: impl Into<String>) {
        self.annotations.lock().entry(key.into()).or_insert_with(|| value.into());
    }

    /// For the trace of a slow request.
    pub fn spent(&self, step: &'static str, taken: Duration) {
        if taken >= NOTABLE_STEP {
            let mut steps = self.steps.lock();
            if steps.len() < MAX_STEPS {
                steps.push((step, taken));
            }
        }
    }

    pub fn take_steps(&self) -> Vec<(&'static str, Duration)> {
        std::mem::take(&mut self.steps.lock())
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    pub fn take_annotations(&self) -> BTreeMap<Str, String> {
        std::mem::take(&mut self.annotations.lock())
    }
}

/// An authorized request to one endpoint. The verbs are its methods.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub registry: &'a Registry,
    pub resource: &'a Resource,
    pub subresource: Option<&'a Subresource>,
    /// Empty for a cluster-scoped resource, or for all namespaces.
    pub namespace: &'a str,
    /// Empty for a collection, and so for a create.
    pub name: &'a str,
    pub user: &'a User,
    pub options: &'a WriteOptions,
    pub notes: &'a Notes,
    /// False where one admitted request is carried out by another, as an eviction is by a delete.
    pub admits: bool,
}

impl<'a> Call<'a> {
    /// What the request and its answer carry.
    pub fn kind(&self) -> &'a Kind {
        self.subresource.map_or(&self.resource.kind, |subresource| &subresource.kind)
    }

    pub fn release(&self) -> wherry_release::Release {
        self.registry.release
    }

    /// Whether the user has the verb on the signer, or on all signers of its domain.
    pub async fn may_act_for_signer(&self, verb: &str, signer: &str) -> bool {
        let signers = Attributes::for_resource(self.user, verb, "certificates.k8s.io", "signers");
        for name in [signer, &format!("{}/*", signer.split('/').next().unwrap_or_default())] {
            if self.authorize(&Attributes { name, version: "*", ..signers }).await.is_ok() {
                return true;
            }
        }
        false
    }

    pub fn subresource_name(&self) -> &'static str {
        self.subresource.map_or("", |subresource| subresource.name)
    }

    pub fn is_dry_run(&self) -> bool {
        self.options.dry_run
    }

    pub fn warn(&self, warning: impl Into<String>) {
        self.notes.warn(warning);
    }

    /// The same user doing `verb` here. Change members to ask about something else.
    pub fn attributes(&self, verb: &'a str) -> Attributes<'a> {
        Attributes {
            user: self.user,
            verb,
            group: &self.resource.id.group,
            version: self.resource.kind.version(),
            resource: &self.resource.id.resource,
            subresource: self.subresource_name(),
            namespace: self.namespace,
            name: self.name,
            path: "",
            is_resource: true,
            label_selector: "",
            field_selector: "",
        }
    }

    pub async fn authorize(&self, attributes: &Attributes<'_>) -> Result<(), Status> {
        self.registry.authorize(attributes).await
    }
}

impl Registry {
    /// Refuses whatever no authorizer allows.
    pub async fn authorize(&self, attributes: &Attributes<'_>) -> Result<(), Status> {
        attributes.verdict(&self.authorizer.authorize(attributes).await)
    }
}
