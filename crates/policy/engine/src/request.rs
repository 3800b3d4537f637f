use wherry_object::{Map, Str, Value, format_str, value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operation {
    #[default]
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    pub const ALL: [Operation; 4] = [Operation::Create, Operation::Update, Operation::Delete, Operation::Connect];

    pub fn as_str(self) -> &'static str {
        match self {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
            Operation::Connect => "CONNECT",
        }
    }

    pub fn parse(text: &str) -> Option<Operation> {
        Operation::ALL.into_iter().find(|operation| operation.as_str() == text)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gvk {
    pub group: Str,
    pub version: Str,
    pub kind: Str,
}

impl Gvk {
    pub fn new(api_version: &str, kind: &str) -> Gvk {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Gvk { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub fn of(object: &Value) -> Gvk {
        Gvk::new(object.api_version(), object.kind())
    }

    pub fn api_version(&self) -> Str {
        if self.group.is_empty() { self.version.clone() } else { format_str!("{}/{}", self.group, self.version) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gvr {
    pub group: Str,
    pub version: Str,
    pub resource: Str,
}

/// What is being judged. Clones share their trees.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub uid: Str,
    pub operation: Operation,
    /// The kind of `object`, such as `Scale`.
    pub kind: Gvk,
    /// The kind that `kinds` are matched against: for a subresource, that of the resource that has it.
    pub parent_kind: Gvk,
    pub resource: Gvr,
    pub subresource: Str,
    pub namespace: Str,
    pub name: Str,
    /// Null on a delete.
    pub object: Value,
    /// Null unless this is an update or a delete.
    pub old_object: Value,
    /// The Namespace that the object is in, or null.
    pub namespace_object: Value,
    /// `{username, uid, groups, extra}`, or null if nobody is asking, as in a background scan.
    pub user_info: Value,
    /// The requester's roles as `namespace:name`. Only policies that say they need roles read these two.
    pub roles: Vec<Str>,
    pub cluster_roles: Vec<Str>,
    pub dry_run: bool,
    pub options: Value,
}

impl Request {
    /// The creation of `object` by nobody. `resource` is left empty.
    pub fn for_object(object: Value) -> Request {
        let kind = Gvk::of(&object);
        let (namespace, name) = (object.namespace().into(), object.name().into());
        Request { parent_kind: kind.clone(), kind, namespace, name, object, ..Request::default() }
    }

    /// The object, or on a delete the old one.
    pub fn subject(&self) -> &Value {
        if self.object.is_null() { &self.old_object } else { &self.object }
    }

    pub fn username(&self) -> &str {
        self.user_info["username"].text()
    }

    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.user_info["groups"].items().iter().map(Value::text)
    }

    pub fn namespace_labels(&self) -> &Map {
        self.namespace_object.labels()
    }

    /// As the `request` of an AdmissionReview, with the roles beside it if there are any.
    pub fn to_value(&self) -> Value {
        let kind = value!({"group": &self.kind.group, "kind": &self.kind.kind, "version": &self.kind.version});
        let Gvr { group, version, resource } = &self.resource;
        let resource = value!({"group": group, "resource": resource, "version": version});
        let present = |text: &Str| (!text.is_empty()).then(|| Value::from(text));
        let listed = |names: &[Str]| (!names.is_empty()).then(|| names.iter().collect::<Value>());
        let user_info = if self.user_info.is_null() { Value::empty_map() } else { self.user_info.clone() };
        let fields = [
            ("clusterRoles", listed(&self.cluster_roles)),
            ("dryRun", Some(self.dry_run.into())),
            ("kind", Some(kind.clone())),
            ("name", present(&self.name)),
            ("namespace", present(&self.namespace)),
            ("object", Some(self.object.clone())),
            ("oldObject", Some(self.old_object.clone())),
            ("operation", Some(Value::literal(self.operation.as_str()))),
            ("options", Some(self.options.clone())),
            ("requestKind", Some(kind)),
            ("requestResource", Some(resource.clone())),
            ("requestSubResource", present(&self.subresource)),
            ("resource", Some(resource)),
            ("roles", listed(&self.roles)),
            ("subResource", present(&self.subresource)),
            ("uid", Some(Value::from(&self.uid))),
            ("userInfo", Some(user_info)),
        ];
        let mut map = Map::with_capacity(fields.len());
        for (name, value) in fields {
            if let Some(value) = value {
                map.insert(Str::new_static(name), value);
            }
        }
        Value::Map(map)
    }

    /// Reads what [`Request::to_value`] wrote. The caller restores `parent_kind` and `namespace_object`.
    pub fn from_value(request: &Value) -> Request {
        let text = |value: &Value| Str::from(value.text());
        let texts = |value: &Value| value.items().iter().map(text).collect();
        let (kind, resource) = (&request["kind"], &request["resource"]);
        let kind = Gvk { group: text(&kind["group"]), version: text(&kind["version"]), kind: text(&kind["kind"]) };
        Request {
            uid: text(&request["uid"]),
            operation: Operation::parse(request["operation"].text()).unwrap_or_default(),
            parent_kind: kind.clone(),
            kind,
            resource: Gvr {
                group: text(&resource["group"]),
                version: text(&resource["version"]),
                resource: text(&resource["resource"]),
            },
            subresource: text(&request["subResource"]),
            namespace: text(&request["namespace"]),
            name: text(&request["name"]),
            object: request["object"].clone(),
            old_object: request["oldObject"].clone(),
            namespace_object: Value::Null,
            user_info: request.get("userInfo").filter(|user| !user.is_zero()).into(),
            roles: texts(&request["roles"]),
            cluster_roles: texts(&request["clusterRoles"]),
            dry_run: request["dryRun"].as_bool().unwrap_or(false),
            options: request["options"].clone(),
        }
    }
}
