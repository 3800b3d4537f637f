//! Where and how kube-apiserver 1.34 keeps each object in etcd.

mod definitions;
mod ranges;
mod usage;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;
use wherry_encryption::Encryption;
use wherry_object::{Str, Value, format_str, json};
use wherry_registry::Resource;
use wherry_schema::protobuf::{self, Envelope};
use wherry_store::{Draft, Key, SEALED_PREFIX, Sealer, Write};

use crate::Codec;

/// Every other built-in resource is kept under its plural, without its group.
const FOLDERS: [(&str, &str); 7] = [
    ("apiservices.apiregistration.k8s.io", "apiregistration.k8s.io/apiservices"),
    (definitions::COLLECTION, "apiextensions.k8s.io/customresourcedefinitions"),
    ("endpoints", "services/endpoints"),
    ("ingresses.networking.k8s.io", "ingress"),
    ("nodes", "minions"),
    ("replicationcontrollers", "controllers"),
    ("services", "services/specs"),
];
/// The addresses of the running servers, each as an Endpoints object.
const MASTER_LEASES: &str = "masterleases";

/// A version that is new in 1.34 is stored as the one before it, for the sake of 1.33. The fields are the same.
fn stored_version(api_version: &str, kind: &str) -> Option<&'static str> {
    match (api_version, kind) {
        ("resource.k8s.io/v1", _) => Some("resource.k8s.io/v1beta2"),
        ("storage.k8s.io/v1", "VolumeAttributesClass") => Some("storage.k8s.io/v1beta1"),
        ("admissionregistration.k8s.io/v1beta1", _) => Some("admissionregistration.k8s.io/v1alpha1"),
        _ => None,
    }
}

pub struct Layout {
    prefix: String,
    /// By collection.
    builtin: HashMap<Str, Builtin>,
    /// The collection in each folder.
    folders: BTreeMap<Str, Str>,
    writes_protobuf: bool,
    encryption: Option<Arc<Encryption>>,
}

#[derive(Default)]
struct Builtin {
    folder: Str,
    versions: Vec<Arc<Resource>>,
}

impl Builtin {
    /// The aggregator and the server of definitions write JSON, in folders that are named after their groups.
    fn has_protobuf(&self) -> bool {
        !self.folder.contains('.')
    }

    fn version(&self, api_version: &str, kind: &str) -> Result<&Resource, String> {
        let reads = |own: &str| own == api_version || stored_version(own, kind) == Some(api_version);
        let found = self.versions.iter().find(|it| it.kind.name == kind && reads(&it.kind.api_version));
        found.map(|it| &**it).ok_or_else(|| {
            format!("it is a {kind} of {api_version}; have kube-apiserver 1.34 write it again, with `kubectl replace`")
        })
    }
}

impl Layout {
    /// `resources` are the built-in ones. Only their rules are used, so they may belong to any store.
    pub fn new(
        prefix: &str,
        resources: Vec<Resource>,
        writes_protobuf: bool,
        encryption: Option<Arc<Encryption>>,
    ) -> Layout {
        let mut builtin = HashMap::<Str, Builtin>::default();
        for resource in resources.into_iter().map(Arc::new) {
            let Ok(storage) = resource.storage() else { continue };
            builtin.entry(storage.collection.name().clone()).or_default().versions.push(resource.clone());
        }
        let versions = builtin.get("endpoints").map(|endpoints| endpoints.versions.clone()).unwrap_or_default();
        builtin.insert(MASTER_LEASES.into(), Builtin { versions, ..Builtin::default() });
        builtin.insert(ranges::COLLECTION.into(), Builtin::default());
        for (collection, entry) in &mut builtin {
            let irregular = FOLDERS.iter().find(|(name, _)| collection == name).map(|(_, folder)| *folder);
            entry.folder = irregular.or(collection.split('.').next()).unwrap_or_default().into();
        }
        let folders = builtin.iter().map(|(collection, entry)| (entry.folder.clone(), collection.clone())).collect();
        let prefix =
            prefix.split('/').filter(|part| !part.is_empty()).fold("/".to_owned(), |path, part| path + part + "/");
        Layout { prefix, builtin, folders, writes_protobuf, encryption }
    }

    fn encode_object(&self, collection: &str, path: &str, object: Value) -> Result<Vec<u8>, String> {
        let plain = self.encode_plain(collection, object)?;
        match &self.encryption {
            Some(encryption) => encryption.encrypt(collection, path, &plain),
            None => Ok(plain),
        }
    }

    fn encode_plain(&self, collection: &str, mut object: Value) -> Result<Vec<u8>, String> {
        object.metadata_mut().remove("resourceVersion");
        let builtin = self.builtin.get(collection).filter(|it| self.writes_protobuf && it.has_protobuf());
        let version =
            stored_version(object.api_version(), object.kind()).filter(|_| self.builtin.contains_key(collection));
        match builtin {
            Some(_) if collection == ranges::COLLECTION => ranges::encode(&object),
            Some(builtin) => {
                let schema = &builtin.version(object.api_version(), object.kind())?.kind.schema;
                Ok(protobuf::wrap(
                    version.unwrap_or(object.api_version()),
                    object.kind(),
                    &protobuf::encode_message(schema, &object),
                ))
            }
            None => {
                version.into_iter().for_each(|version| object.set("apiVersion", version));
                Ok([json::to_vec(&object), vec![b'\n']].concat())
            }
        }
    }

    fn decode_plain(&self, collection: &str, value: &[u8]) -> Result<Draft, String> {
        let builtin = self.builtin.get(collection);
        let mut object = match builtin.filter(|_| value.starts_with(b"k8s\0")) {
            Some(builtin) => {
                let envelope = Envelope::open(value).map_err(|error| error.0)?;
                match collection {
                    ranges::COLLECTION => ranges::decode(envelope.message),
                    _ => envelope.decode(&builtin.version(envelope.api_version, envelope.kind)?.kind.schema),
                }
                .map_err(|error| error.0)?
            }
            None => json::parse_stored(value).map_err(|error| error.to_string())?,
        };
        if object.as_map().is_none() {
            return Err("it is not an object".into());
        }
        let Some(builtin) = builtin.filter(|it| !it.versions.is_empty()) else {
            return Ok(wherry_store::Draft::plain(object));
        };
        if collection == definitions::COLLECTION {
            definitions::upgrade(&mut object);
        } else if collection == "services" && object["spec"]["type"] == "ExternalName" {
            // kube-apiserver stores this, and hides it on every read.
            object.entry("spec").remove("internalTrafficPolicy");
        }
        let draft = builtin
            .version(object.api_version(), object.kind())?
            .draft_of(object)
            .map_err(|status| status.message.clone())?;
        // An address that reaches a snapshot must not outlive its server.
        Ok(if collection == MASTER_LEASES { Draft { expires: Some(SystemTime::now()), ..draft } } else { draft })
    }
}

fn parse(draft: &Draft) -> Result<Value, String> {
    json::parse_stored(&draft.json).map_err(|error| error.to_string())
}

impl Codec for Layout {
    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn path(&self, collection: &str, key: &Key) -> String {
        match (self.builtin.get(collection), collection.split_once('.').unwrap_or((collection, ""))) {
            (Some(builtin), _) => format!("{}{}/{key}", self.prefix, builtin.folder),
            (None, (plural, group)) => format!("{}{group}/{plural}/{key}", self.prefix),
        }
    }

    fn place(&self, path: &str) -> Option<(Str, Key)> {
        let path = path.strip_prefix(&self.prefix)?;
        let (first, rest) = path.split_once('/')?;
        let (collection, key) = match self.folders.get(first) {
            Some(collection) => (collection.clone(), rest),
            None => {
                let (second, key) = rest.split_once('/')?;
                // The group of a custom resource has a dot.
                let custom = || {
                    Some(format_str!("{second}.{first}"))
                        .filter(|it| first.contains('.') && !self.builtin.contains_key(it))
                };
                (self.folders.get(&path[..first.len() + 1 + second.len()]).cloned().or_else(custom)?, key)
            }
        };
        let (namespace, name) = key.split_once('/').unwrap_or(("", key));
        (!name.is_empty() && !name.contains('/')).then(|| (collection, Key::new(namespace, name)))
    }

    fn encode(&self, path: &str, write: &Write) -> Result<Vec<u8>, String> {
        let object = write.tree.clone().map_or_else(|| parse(&write.draft), Ok)?;
        self.encode_object(write.collection.name(), path, object)
    }

    fn is_reservation(&self, collection: &str) -> bool {
        usage::RESERVING.contains(&collection)
    }

    fn refund(&self, path: &str, values: [&[u8]; 3]) -> Result<Vec<u8>, String> {
        let (collection, _) = self.place(path).ok_or("it holds no object")?;
        let [before, charged, now] = values.map(|value| parse(&self.decode(&collection, path, value)?));
        let mut now = now?;
        usage::refund(&before?, &charged?, &mut now);
        self.encode_object(&collection, path, now)
    }

    fn decode(&self, collection: &str, path: &str, value: &[u8]) -> Result<Draft, String> {
        match &self.encryption {
            Some(encryption) => self.decode_plain(collection, &encryption.decrypt(collection, path, value)?),
            None if value.starts_with(SEALED_PREFIX) => {
                Err("it is encrypted, and --encryption-provider-config is not given".into())
            }
            None => self.decode_plain(collection, value),
        }
    }

    fn may_be_stale(&self, collection: &str) -> bool {
        self.encryption.as_ref().is_some_and(|encryption| encryption.names(collection))
    }

    fn is_stale(&self, collection: &str, value: &[u8]) -> bool {
        self.encryption.as_ref().is_some_and(|encryption| encryption.is_stale(collection, value))
    }
}
