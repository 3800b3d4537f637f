//! The paths of a group-version and their operations, in neither dialect yet.

mod operation;
mod parameters;

use wherry_object::{Str, Value, value};
use wherry_schema::builtin;
use wherry_schema::builtin::tables::META_V1_APIRESOURCELIST;

use self::operation::{ANYTHING, LOGS, OBJECTS, Subject, Verb};
pub use self::operation::{Body, Operation};
pub use self::parameters::Parameter;
use crate::{Definition, GroupVersion, KIND_EXTENSION, Resource, Subresource, group_version_kind};

pub struct Route {
    pub path: String,
    /// Those that all of its operations take.
    pub parameters: Vec<Parameter>,
    pub operations: Vec<Operation>,
}

impl Route {
    fn new(path: String, mut operations: Vec<Operation>) -> Route {
        let mut shared = operations.first().map(|first| first.parameters.clone()).unwrap_or_default();
        shared.retain(|parameter| operations.iter().all(|operation| operation.parameters.contains(parameter)));
        for operation in &mut operations {
            operation.parameters.retain(|parameter| !shared.contains(parameter));
            operation.parameters.sort();
        }
        shared.extend(parameters::SEGMENTS.iter().filter(|segment| path.contains(&format!("{{{}}}", segment.name))));
        shared.sort();
        Route { path, parameters: shared, operations }
    }

    pub fn definition_names(&self) -> impl Iterator<Item = &Str> {
        self.operations.iter().flat_map(|it| it.answer.iter().chain(it.body.as_ref().map(|body| &body.definition)))
    }
}

pub fn routes(served: &GroupVersion) -> Vec<Route> {
    let group = if served.group.is_empty() { "core" } else { served.group.trim_end_matches(".k8s.io") };
    let mut table = Table {
        served,
        root: format!("/{}", served.path()),
        tag: format!("{}_{}", camel_case(group), served.version),
        qualifier: capitalized(&camel_case(&format!("{group}.{}", served.version))),
        routes: Vec::new(),
    };
    if served.has_builtin_kinds() {
        table.add_discovery();
    }
    served.resources.iter().for_each(|resource| table.add_resource(resource));
    table.routes
}

struct Table<'a> {
    served: &'a GroupVersion,
    root: String,
    /// Such as `rbacAuthorization_v1`.
    tag: String,
    /// What follows the verb in operation ids, such as `RbacAuthorizationV1`.
    qualifier: String,
    routes: Vec<Route>,
}

/// A resource or subresource, as its operations name it.
struct Endpoint<'a> {
    subject: Subject,
    verbs: &'a [Str],
    /// For operation ids, such as `NamespacedPodStatus`.
    noun: String,
    /// For descriptions, such as `pods/status`.
    label: String,
}

impl Table<'_> {
    fn add(&mut self, path: &str, operations: Vec<Operation>) {
        if !operations.is_empty() {
            self.routes.push(Route::new(format!("{}/{path}", self.root), operations));
        }
    }

    fn heading(&self, id_verb: &str, noun: &str, description: String) -> Value {
        let id = format!("{id_verb}{}{noun}", self.qualifier);
        value!({"tags": [&self.tag], "operationId": id, "description": description})
    }

    fn operations(&self, endpoint: &Endpoint<'_>, verbs: &[Verb], id_suffix: &str) -> Vec<Operation> {
        let is_served = |verb: &&Verb| endpoint.verbs.iter().any(|listed| listed == verb.names()[0]);
        let operations = verbs.iter().filter(is_served).map(|&verb| {
            let ([.., id_verb], Endpoint { noun, label, .. }) = (verb.names(), endpoint);
            let (noun, scope) = match verb {
                Verb::DeleteCollection => (format!("Collection{noun}"), "all that match"),
                Verb::WatchList => (format!("{noun}List{id_suffix}"), "all that match"),
                Verb::List => (format!("{noun}{id_suffix}"), "all that match"),
                _ => (noun.clone(), "one object"),
            };
            let description = format!("{} {label}: {scope}.", capitalized(id_verb));
            Operation::new(verb, &endpoint.subject, self.heading(id_verb, &noun, description))
        });
        operations.collect()
    }

    fn add_discovery(&mut self) {
        let common = self.heading("get", "APIResources", "List the resources of this group and version.".into());
        let answer = Some(Str::new_static(META_V1_APIRESOURCELIST.name));
        self.add(
            "",
            vec![Operation { consumes: OBJECTS, produces: OBJECTS, answer, ..opaque_operation("get", common) }],
        );
    }

    fn add_resource(&mut self, resource: &Resource) {
        let Resource { plural, kind, schema, .. } = resource;
        let subject = Subject {
            is_custom: resource.is_custom(),
            group_version_kind: group_version_kind(&self.served.api_version(), kind),
            object: self.served.definition_name(schema, kind),
            list: self.served.definition_name(schema, &resource.list_kind),
        };
        let mut endpoint =
            Endpoint { subject, verbs: &resource.verbs, noun: kind.to_string(), label: plural.to_string() };
        let mut collection = plural.to_string();
        if resource.namespaced {
            self.add_with_watch(&collection, &endpoint, &[Verb::List], Verb::WatchList, "ForAllNamespaces");
            endpoint.noun.insert_str(0, "Namespaced");
            collection.insert_str(0, "namespaces/{namespace}/");
        }
        let item = format!("{collection}/{{name}}");
        self.add_with_watch(
            &collection,
            &endpoint,
            &[Verb::List, Verb::Create, Verb::DeleteCollection],
            Verb::WatchList,
            "",
        );
        self.add_with_watch(&item, &endpoint, &[Verb::Get, Verb::Update, Verb::Patch, Verb::Delete], Verb::Watch, "");
        for subresource in &resource.subresources {
            self.add_subresource(&format!("{item}/{}", subresource.name), &endpoint, subresource);
        }
    }

    /// Built-in kinds also publish the old paths for watches.
    fn add_with_watch(&mut self, path: &str, endpoint: &Endpoint<'_>, verbs: &[Verb], watch: Verb, id_suffix: &str) {
        self.add(path, self.operations(endpoint, verbs, id_suffix));
        if !endpoint.subject.is_custom {
            self.add(&format!("watch/{path}"), self.operations(endpoint, &[watch], id_suffix));
        }
    }

    fn add_subresource(&mut self, path: &str, parent: &Endpoint<'_>, subresource: &Subresource) {
        let Subresource { name, api_version, kind, verbs, schema } = subresource;
        let (own_kind, is_custom) = (group_version_kind(api_version, kind), parent.subject.is_custom);
        let object = match schema {
            Some(Definition::Builtin(schema)) => Some(Str::new_static(schema.name)),
            _ if own_kind == parent.subject.group_version_kind => Some(parent.subject.object.clone()),
            _ => builtin::by_kind(api_version, kind).map(|schema| Str::new_static(schema.name)),
        };
        let is_connection = object.is_none();
        let group_version_kind = if is_custom { parent.subject.group_version_kind.clone() } else { own_kind };
        let endpoint = Endpoint {
            subject: Subject {
                is_custom,
                group_version_kind,
                object: object.unwrap_or_default(),
                list: Str::default(),
            },
            verbs,
            noun: format!("{}{}", parent.noun, capitalized(name)),
            label: format!("{}/{name}", parent.label),
        };
        if is_connection {
            return self.add_connection(path, &endpoint, name);
        }
        let mut operations = self.operations(&endpoint, &[Verb::Get, Verb::Create, Verb::Update, Verb::Patch], "");
        for operation in operations.iter_mut().filter(|_| name == "log") {
            (operation.answer, operation.produces) = (None, LOGS);
            operation.parameters.extend(parameters::LOG);
        }
        self.add(path, operations);
    }

    fn add_connection(&mut self, path: &str, endpoint: &Endpoint<'_>, name: &str) {
        use parameters::{COMMAND, PORTS, PROXY, STREAMS};
        let (methods, parameters): (&[&str], &[_]) = match name {
            "proxy" => (&["get", "put", "post", "delete", "options", "head", "patch"], &[PROXY]),
            "exec" => (&["get", "post"], &[STREAMS, COMMAND]),
            "attach" => (&["get", "post"], &[STREAMS]),
            "portforward" => (&["get", "post"], &[PORTS]),
            _ => (&["get", "post"], &[]),
        };
        let with_path = (name == "proxy").then(|| (format!("{path}/{{path}}"), "WithPath"));
        for (path, id_suffix) in [(path.to_owned(), "")].into_iter().chain(with_path) {
            let operations = methods.iter().map(|method| {
                let noun = format!("{}{}{id_suffix}", capitalized(method), endpoint.noun);
                let mut common = self.heading("connect", &noun, format!("Connect to {}.", endpoint.label));
                common.set("x-kubernetes-action", "connect");
                common.set(KIND_EXTENSION, &endpoint.subject.group_version_kind);
                Operation { parameters: parameters.concat(), ..opaque_operation(method, common) }
            });
            self.add(&path, operations.collect());
        }
    }
}

/// An operation that takes and gives anything.
fn opaque_operation(method: &'static str, common: Value) -> Operation {
    let (consumes, produces) = (ANYTHING, ANYTHING);
    Operation {
        method,
        common,
        parameters: Vec::new(),
        body: None,
        consumes,
        produces,
        status_codes: &["200"],
        answer: None,
    }
}

pub fn capitalized(word: &str) -> String {
    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
}

/// `rbac.authorization` becomes `rbacAuthorization`.
fn camel_case(name: &str) -> String {
    let mut words = name.split(['.', '-']);
    words.next().map(str::to_owned).into_iter().chain(words.map(capitalized)).collect()
}
