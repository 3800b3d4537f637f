//! The request that `kubectl apply`, or another tool that applies manifests, makes of one.

use wherry_object::{Status, Str, Value, json};
use wherry_registry::{Kind, Patch, PatchType};

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

#[derive(Clone, Default)]
pub enum Applier {
    #[default]
    ClientSide,
    /// As a client-side apply, but it leaves no record in the object. Controllers and Helm write so.
    Unrecorded,
    ServerSide {
        manager: Str,
        forces: bool,
    },
}

pub(crate) enum Request {
    Create(Value),
    Patch(Patch),
    /// The object is as it is wanted, so the server is not asked.
    None(Value),
}

impl Applier {
    pub(crate) fn manager(&self) -> &str {
        match self {
            Applier::ServerSide { manager, .. } => manager,
            _ => "kubectl-client-side-apply",
        }
    }

    pub(crate) fn request(
        &self,
        kind: &Kind,
        mut object: Value,
        live: Option<&Value>,
        mut warn: impl FnMut(String),
    ) -> Result<Request, Status> {
        let is_server_side = matches!(self, Applier::ServerSide { .. });
        // kubectl drops it from a new object, and one that a file has tells nothing about a copy of the cluster.
        if (live.is_some() || !is_server_side) && !object.resource_version().is_empty() {
            object.metadata_mut().remove("resourceVersion");
        }
        if object.name().is_empty() {
            return Ok(Request::Create(object));
        }
        if is_server_side {
            return Ok(Request::Patch(Patch::new(PatchType::Apply, object)));
        }
        if matches!(self, Applier::ClientSide)
            && let Err(bytes) = record(&mut object)
        {
            warn(format!(
                "client-side apply would refuse it: with its copy in {LAST_APPLIED}, its annotations take {bytes} bytes, and the limit is {MAX_ANNOTATION_BYTES}. It needs server-side apply"
            ));
        }
        let Some(live) = live else {
            remove_nulls(&mut object);
            return Ok(Request::Create(object));
        };
        let last = json::parse(live.metadata()["annotations"][LAST_APPLIED].text().as_bytes()).unwrap_or_default();
        let schema = (!kind.is_custom()).then_some(&*kind.schema);
        let patch = wherry_patch::three_way_patch(schema, &last, &object, live)?;
        Ok(match schema {
            _ if patch.entries().is_empty() => Request::None(live.clone()),
            Some(_) => Request::Patch(Patch::new(PatchType::Strategic, patch)),
            None => Request::Patch(Patch::new(PatchType::Merge, patch)),
        })
    }
}

/// Puts the object's copy into its annotations. If that does not fit, gives the size that they would have.
fn record(object: &mut Value) -> Result<(), usize> {
    if !matches!(object.metadata()["annotations"], Value::Null | Value::Map(_)) {
        return Ok(());
    }
    object.metadata_mut().entry("annotations").make_map().remove(LAST_APPLIED);
    let copy = format!("{object}\n");
    let annotations = object.metadata_mut().entry("annotations").make_map();
    let own: usize = annotations.iter().map(|(key, value)| key.len() + value.text().len()).sum();
    let bytes = own + LAST_APPLIED.len() + copy.len();
    if bytes > MAX_ANNOTATION_BYTES {
        return Err(bytes);
    }
    annotations.insert(LAST_APPLIED, copy);
    Ok(())
}

fn has_nulls(value: &Value) -> bool {
    value.items().iter().any(has_nulls) || value.entries().values().any(|it| it.is_null() || has_nulls(it))
}

/// In an update a null removes a field, so a create goes without it too.
fn remove_nulls(value: &mut Value) {
    match value {
        _ if !has_nulls(value) => {}
        Value::List(items) => items.make_mut().iter_mut().for_each(remove_nulls),
        Value::Map(map) => map.retain(|_, member| {
            remove_nulls(member);
            !member.is_null()
        }),
        _ => {}
    }
}
