//! Applies the documents to a throwaway registry, as an administrator and then the controllers would.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::sync::Notify;
use wherry_auth::User;
use wherry_auth::user::service_account_name;
use wherry_insight::{Manner, Submission, submit};
use wherry_manifests::Document;
use wherry_object::{Status, Value, value};
use wherry_registry::options::DeleteOptions;
use wherry_registry::{Client, Patch, PatchType, Registry};
use wherry_store::Revision;
use wherry_terminal::Progress;

use crate::findings::{Subject, title};
use crate::{Checked, Report, order, workloads};

/// OpenShift exempts `default` from its constraints, so this project takes its place.
const FRESH_PROJECT: &str = "check";
/// May edit every project and no more. An administrator's pods would land on `anyuid`.
const DEVELOPER: &str = "developer";
const DEFINITIONS: (&str, &str) = ("apiextensions.k8s.io/v1", "customresourcedefinitions");

pub struct Settings {
    pub user: Option<User>,
    pub namespace: Option<String>,
    pub is_openshift: bool,
    /// Unless webhooks and policies may call other servers, what a policy says when it tries.
    pub offline_error: Option<&'static str>,
    pub lists_mutations: bool,
    pub lists_generated: bool,
}

pub struct Rehearsal<'a> {
    pub registry: &'a Registry,
    pub settings: Settings,
    /// Notified whenever no controller has anything to do.
    pub idle: Arc<Notify>,
}

/// A document on its way.
struct Entry<'d> {
    document: &'d Document,
    is_policy: bool,
    checked: Checked,
    /// As it was stored, and whether it had been before.
    stored: Option<(Value, bool)>,
}

fn administrator() -> User {
    User::new("admin", ["system:masters"]).authenticated()
}

impl Rehearsal<'_> {
    /// The `policies` come first, and are reported only if they are refused.
    pub async fn run(&self, policies: &[Document], manifests: &[Document]) -> Result<Report, Status> {
        let all = policies.iter().map(|it| (it, true)).chain(manifests.iter().map(|it| (it, false)));
        let entry =
            |(document, is_policy)| Entry { document, is_policy, checked: Checked::new(document), stored: None };
        let mut entries: Vec<Entry<'_>> = all.map(entry).collect();
        let mut left_out = Vec::new();
        let mut seen = HashSet::new();
        let mut in_order = Vec::from_iter(entries.iter_mut());
        in_order.sort_by_key(|entry| (!entry.is_policy, order::rank(&entry.document.value)));
        self.prepare(&mut left_out).await?;
        let total = in_order.len();
        let progress = Progress::default();
        for (done, entry) in in_order.iter_mut().enumerate() {
            if done % 100 == 99 {
                progress.show(format_args!("{done} of {total} objects checked"));
            }
            self.apply(entry, &mut seen, &mut left_out).await?;
        }
        for entry in in_order {
            self.expand(entry, &mut left_out).await;
        }
        left_out.extend(self.uncalled_webhooks());
        let reported = entries.into_iter().filter(|it| !it.is_policy || it.checked.is_refused());
        let mut objects: Vec<Checked> = reported.map(|it| it.checked).collect();
        if !self.settings.lists_mutations {
            for object in &mut objects {
                object.mutations.clear();
            }
        }
        Ok(Report { objects, left_out })
    }

    async fn prepare(&self, left_out: &mut Vec<String>) -> Result<(), Status> {
        if self.settings.is_openshift {
            let binding = value!({
                "metadata": {"generateName": "developer-"},
                "roleRef": {"kind": "ClusterRole", "name": "edit"},
                "subjects": [{"kind": "User", "name": DEVELOPER}],
            });
            self.arrange(("rbac.authorization.k8s.io/v1", "clusterrolebindings"), binding).await?;
        }
        let definitions = self.registry.store.collection("customresourcedefinitions.apiextensions.k8s.io").snapshot();
        for definition in definitions.range(None, None) {
            self.drop_conversion_webhook(&definition.parse(), left_out).await?;
        }
        self.idle.notified().await;
        Ok(())
    }

    /// For what is not part of the input, and so is not judged.
    async fn arrange(&self, path: (&str, &str), object: Value) -> Result<(), Status> {
        Client::new(self.registry, &administrator(), "check").without_admission().create(path, object).await?;
        self.idle.notified().await;
        Ok(())
    }

    async fn drop_conversion_webhook(&self, definition: &Value, left_out: &mut Vec<String>) -> Result<(), Status> {
        if self.settings.offline_error.is_some() && definition["spec"]["conversion"]["strategy"] == "Webhook" {
            let user = administrator();
            let change = value!({"spec": {"conversion": {"strategy": "None", "webhook": Value::Null}}});
            let client = Client::new(self.registry, &user, "check").without_admission();
            client.patch(DEFINITIONS, "", definition.name(), &Patch::new(PatchType::Merge, change)).await?;
            left_out.push(format!("the conversion webhook of {}", definition.name()));
        }
        Ok(())
    }

    fn uncalled_webhooks(&self) -> Vec<String> {
        if self.settings.offline_error.is_none() {
            return Vec::new();
        }
        let mut names = Vec::new();
        for sort in ["mutating", "validating"] {
            let all = self
                .registry
                .store
                .collection(&format!("{sort}webhookconfigurations.admissionregistration.k8s.io"))
                .snapshot();
            names.extend(all.range(None, None).map(|it| format!("the {sort} webhooks of {}", it.key().name)));
        }
        names
    }

    /// With its namespace, if its kind has one.
    fn placed(&self, mut object: Value) -> Value {
        let moves_default = self.settings.is_openshift && self.settings.namespace.is_none();
        let usual = self.settings.namespace.as_deref().unwrap_or(if moves_default { FRESH_PROJECT } else { "default" });
        let resource = self.registry.catalog.snapshot().by_kind(object.api_version(), object.kind()).cloned();
        let written = &object.metadata()["namespace"];
        if resource.is_some_and(|it| it.namespaced)
            && object.metadata().as_map().is_some()
            && (written.is_zero() || moves_default && *written == "default")
        {
            object.metadata_mut().insert("namespace", usual);
        }
        if !moves_default {
            return object;
        }
        // What grants something to the accounts of `default` must follow them.
        for subject in object.get_mut("subjects").and_then(Value::as_list_mut).into_iter().flat_map(|it| it.make_mut())
        {
            if subject["namespace"] == "default" {
                subject.set("namespace", usual);
            }
        }
        for user in object.get_mut("users").and_then(Value::as_list_mut).into_iter().flat_map(|it| it.make_mut()) {
            if let Some(account) = user.text().strip_prefix("system:serviceaccount:default:") {
                *user = service_account_name(usual, account).into();
            }
        }
        object
    }

    async fn apply(
        &self,
        entry: &mut Entry<'_>,
        seen: &mut HashSet<String>,
        left_out: &mut Vec<String>,
    ) -> Result<(), Status> {
        let object = &self.placed(entry.document.value.clone());
        let store = &self.registry.store;
        if !object.namespace().is_empty() && store.collection("namespaces").get("", object.namespace()).is_none() {
            // A name that cannot be a namespace's is then the object's own problem.
            let _ = self.arrange(("v1", "namespaces"), value!({"metadata": {"name": object.namespace()}})).await;
        }
        let user = match &self.settings.user {
            Some(user) if !entry.is_policy => user.clone(),
            None if self.settings.is_openshift && object.kind() == "Pod" => {
                User::new(DEVELOPER, ["system:authenticated"])
            }
            _ => administrator(),
        };
        let subject = &Subject { document: entry.document, object, template: None };
        let before = store.revision();
        let submission = self.submit(&user, object, left_out).await;
        let checked = &mut entry.checked;
        checked.title = title(object);
        for field in entry.document.repeated_fields() {
            let message = format!("{field} stands twice, and only the last counts");
            checked.warn(subject, "check", &field, &message);
        }
        for (field, message) in crate::releases::dropped(self.registry.release, object) {
            checked.warn(subject, "check", &field, &message);
        }
        checked.take_in(self.registry, subject, &submission);
        let Ok(stored) = submission.outcome else { return Ok(()) };
        if !entry.is_policy && !seen.insert(format!("{} {}", stored.api_version(), title(&stored))) {
            let message = "an earlier document has the same name; this one was applied on top of it";
            checked.warn(subject, "check", "metadata.name", message);
        }
        if stored.kind() == "CustomResourceDefinition" {
            self.drop_conversion_webhook(&stored, left_out).await?;
        }
        self.idle.notified().await;
        self.note_background_work(checked, subject, before);
        entry.stored = Some((stored, submission.verb != "create"));
        Ok(())
    }

    /// A policy that needs another server is taken away, so that it neither refuses the object nor hides who would.
    async fn submit(&self, user: &User, object: &Value, left_out: &mut Vec<String>) -> Submission {
        loop {
            let submission = submit(self.registry, user, object.clone(), "", Manner::Thorough).await;
            // Kyverno folds the lines of its refusals.
            let unfolded = |refusal: &Status| Vec::from_iter(refusal.message.split_whitespace()).join(" ");
            let is_offline =
                |refusal: &Status| self.settings.offline_error.is_some_and(|error| unfolded(refusal).contains(error));
            match submission.steps.iter().find(|step| step.refusal.as_ref().is_some_and(is_offline)) {
                Some(step) if self.remove_policy(&step.name).await.is_some() => {
                    left_out.push(format!("{}, which calls another server", step.name))
                }
                _ => return submission,
            }
        }
    }

    async fn remove_policy(&self, title: &str) -> Option<()> {
        let (kind, key) = title.split_once(' ')?;
        let (namespace, name) = key.split_once('/').unwrap_or(("", key));
        let catalog = self.registry.catalog.snapshot();
        let resource = catalog.iter().find(|it| it.kind.name == kind && it.id.group.ends_with("kyverno.io"))?;
        let path = (&*resource.kind.api_version, &*resource.id.resource);
        let user = administrator();
        let client = Client::new(self.registry, &user, "check").without_admission();
        let release = Patch::new(PatchType::Merge, value!({"metadata": {"finalizers": Value::Null}}));
        client.patch(path, namespace, name, &release).await.ok()?;
        client.delete(path, namespace, name, &DeleteOptions::new(Value::empty_map()).ok()?).await.ok()
    }

    fn note_background_work(&self, checked: &mut Checked, subject: &Subject<'_>, before: Revision) {
        let store = &self.registry.store;
        let requests = store.collection("updaterequests.kyverno.io").snapshot();
        for request in requests.range(None, None).filter(|it| it.revision() > before).map(|it| it.parse()) {
            if request["status"]["state"] == "Failed" {
                let by = format!("the background work of {}", request["spec"]["policy"].text());
                checked.warn(subject, &by, "", request["status"]["message"].text());
            }
        }
        if !self.settings.lists_generated {
            return;
        }
        for all in store.collections().iter().filter(|it| it.last_change() > before).map(|it| it.snapshot()) {
            for object in all.range(None, None).filter(|it| it.revision() > before) {
                if let Some(policy) = object.attributes().label("generate.kyverno.io/policy-name")
                    && object.key().namespace != "kyverno"
                {
                    checked.generated.push(format!("{}, by the policy {policy}", title(&object.parse())));
                }
            }
        }
        checked.generated.sort();
    }

    /// Creates what a workload's controllers would, down to its pods, and stops at the first refusal.
    async fn expand(&self, entry: &mut Entry<'_>, left_out: &mut Vec<String>) {
        let Some((workload, existed)) = entry.stored.take() else { return };
        let Some((_, template)) = workloads::controller_of(&workload) else { return };
        let has_any = |name: &str, namespace| {
            self.registry.store.collection(name).snapshot().range(namespace, None).next().is_some()
        };
        let has_quota = has_any("resourcequotas", Some(workload.namespace()))
            || has_any("clusterresourcequotas.quota.openshift.io", None);
        let mut owners = vec![workload.clone()];
        while let Some(owner) = owners.pop() {
            let Some((account, _)) = workloads::controller_of(&owner) else { continue };
            let controller =
                User { name: service_account_name("kube-system", account), ..User::default() }.impersonated();
            // A workload that a snapshot has is counted already.
            for child in
                workloads::children(&owner, has_quota && !existed).into_iter().filter_map(|it| self.made_new(it))
            {
                let submission = self.submit(&controller, &child, left_out).await;
                let subject = Subject { document: entry.document, object: &child, template: Some(template) };
                entry.checked.take_in(self.registry, &subject, &submission);
                let Ok(stored) = submission.outcome else { return };
                if self.settings.lists_generated {
                    entry.checked.generated.push(format!("{}, by {account}", title(&child)));
                }
                owners.push(stored);
            }
        }
    }

    /// A claim that exists is kept. Anything else gets a name that is free.
    fn made_new(&self, mut child: Value) -> Option<Value> {
        let catalog = self.registry.catalog.snapshot();
        let storage = catalog.by_kind(child.api_version(), child.kind())?.storage().ok()?;
        if storage.collection.get(child.namespace(), child.name()).is_some() {
            if child.kind() == "PersistentVolumeClaim" {
                return None;
            }
            let name = child.metadata_mut().remove("name")?;
            child.metadata_mut().insert("generateName", name);
        }
        Some(child)
    }
}
