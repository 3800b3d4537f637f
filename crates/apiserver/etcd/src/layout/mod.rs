//! Where and how kube-apiserver keeps each object in etcd.

mod definitions;
mod ranges;
mod usage;
mod versions;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use foldhash::HashMap;
use wherry_encryption::Encryption;
use wherry_object::{Str, Value, format_str, json};
use wherry_registry::Resource;
use wherry_release::Version;
use wherry_schema::Spellings;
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

pub struct Layout {
    version: Version,
    /// Why the first object that the release cannot hold was not read.
    misfit: OnceLock<String>,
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

    /// The resource whose rules read an object. A version that the release has dropped has the fields of the next.
    fn reader(&self, api_version: &str, kind: &str) -> Result<&Resource, String> {
        let is_known = wherry_schema::builtin::by_kind(api_version, kind).is_some();
        let same_kind = self.versions.iter().filter(|it| is_known && it.kind.name == kind);
        same_kind.min_by_key(|it| it.kind.api_version != api_version).map(|it| &**it).ok_or_else(|| {
            format!("it is a {kind} of {api_version}; have kube-apiserver write it again, with `kubectl replace`")
        })
    }
}

impl Layout {
    /// `resources` are the built-in ones. Only their rules are used, so they may belong to any store.
    pub fn new(
        prefix: &str,
        version: Version,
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
        Layout { version, misfit: OnceLock::new(), prefix, builtin, folders, writes_protobuf, encryption }
    }

    /// Names an object that was left unread, because it has a field which the release lacks.
    pub fn misfit(&self) -> Option<&str> {
        self.misfit.get().map(String::as_str)
    }

    /// Writing such an object back would lose the field.
    fn refuse_field(&self, object: &Value, field: Option<String>) -> Result<(), String> {
        let Some(field) = field else { return Ok(()) };
        let cause = format!("{field}, which Kubernetes {} lacks", self.version);
        let key = Key::new(object.namespace(), object.name());
        self.misfit.get_or_init(|| format!("the stored {} {key} has {cause}", object.kind()));
        Err(format!("it has {cause}; choose a later release with --emulated-version"))
    }

    fn decode_protobuf(&self, builtin: &Builtin, envelope: &Envelope<'_>) -> Result<Value, String> {
        let own = &builtin.reader(envelope.api_version, envelope.kind)?.kind.schema;
        let schema = wherry_schema::builtin::by_kind(envelope.api_version, envelope.kind).unwrap_or(own);
        let object = envelope.decode(schema).map_err(|error| error.0)?;
        self.refuse_field(&object, protobuf::first_later_field(schema, envelope.message)).map(|()| object)
    }

    fn encode_object(&self, collection: &str, path: &str, object: Value, json: &[u8]) -> Result<Vec<u8>, String> {
        let plain = self.encode_plain(collection, object, json)?;
        match &self.encryption {
            Some(encryption) => encryption.encrypt(collection, path, &plain),
            None => Ok(plain),
        }
    }

    /// `written` is the same object as the store has it.
    fn encode_plain(&self, collection: &str, mut object: Value, written: &[u8]) -> Result<Vec<u8>, String> {
        object.metadata_mut().remove("resourceVersion");
        let builtin = self.builtin.get(collection).filter(|it| self.writes_protobuf && it.has_protobuf());
        let kind = versions::written_as(self.version, &object).filter(|_| self.builtin.contains_key(collection));
        if let Some(kind) = kind {
            object.set("apiVersion", Value::literal(kind.api_version));
        }
        match (builtin, kind) {
            (Some(_), _) if collection == ranges::COLLECTION => ranges::encode(&object),
            (Some(_), Some(kind)) => {
                let message = protobuf::encode_message(kind.schema, &object);
                let message = Spellings::of_json(kind.schema, written).restore_message(kind.schema, message);
                Ok(protobuf::wrap(object.api_version(), object.kind(), &message))
            }
            (None, Some(kind)) => {
                let text = Spellings::of_json(kind.schema, written).restore_json(kind.schema, json::to_vec(&object));
                Ok([text, vec![b'\n']].concat())
            }
            _ => Ok([json::to_vec(&object), vec![b'\n']].concat()),
        }
    }

    fn decode_plain(&self, collection: &str, value: &[u8]) -> Result<Draft, String> {
        let builtin = self.builtin.get(collection);
        let mut object = match builtin.filter(|_| value.starts_with(b"k8s\0")) {
            Some(builtin) => {
                let envelope = Envelope::open(value).map_err(|error| error.0)?;
                match collection {
                    ranges::COLLECTION => ranges::decode(envelope.message).map_err(|error| error.0)?,
                    _ => self.decode_protobuf(builtin, &envelope)?,
                }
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
        }
        let reader = builtin.reader(object.api_version(), object.kind())?;
        self.refuse_field(&object, wherry_schema::first_lacking_field(&reader.kind.schema, &object))?;
        let schema = &reader.kind.schema;
        let spellings = match Envelope::open(value) {
            Ok(envelope) => Spellings::of_message(schema, envelope.message),
            Err(_) => Spellings::of_json(schema, value),
        };
        let mut draft = reader.draft_of(object).map_err(|status| status.message.clone())?;
        draft.json = spellings.restore_json(schema, draft.json);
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
        self.encode_object(write.collection.name(), path, object, &write.draft.json)
    }

    fn is_reservation(&self, collection: &str) -> bool {
        usage::RESERVING.contains(&collection)
    }

    fn refund(&self, path: &str, values: [&[u8]; 3]) -> Result<Vec<u8>, String> {
        let (collection, _) = self.place(path).ok_or("it holds no object")?;
        let [before, charged, now] = values.map(|value| parse(&self.decode(&collection, path, value)?));
        let mut now = now?;
        usage::refund(&before?, &charged?, &mut now);
        self.encode_object(&collection, path, now, &[])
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
