//! Variables, the authorizer, object literals and added libraries.

use std::cell::{Cell, RefCell};
use std::sync::LazyLock;

use wherry_cel::library::{AccessRequest, Authorizer, Decision, Library};
use wherry_cel::{Activation, Env, Price, Type, Val};
use wherry_object::value;

#[test]
fn variables_are_computed_once_and_only_if_read() {
    let mut env =
        Env::for_new_expressions(wherry_release::Version::V1_34).with_input("object", Type::Dyn).with_variables();
    let sources = [("count", "size(object)"), ("double", "variables.count + variables.count"), ("broken", "1 / 0")];
    let variables = sources.map(|(name, source)| env.compile_variable(name, source));
    let [sum, broken] =
        ["variables.double + variables.count", "variables.broken"].map(|source| env.compile(source).unwrap());
    assert!(env.compile("variables.count == ''").is_err() && env.compile("variables.other").is_err());

    let (object, reads) = (value!([1, 2]), Cell::new(0));
    let input = |_| {
        reads.update(|count| count + 1);
        Ok(Val::from(&object))
    };
    let activation = Activation::new(&input).with_variables(&variables);
    let (first, second) = (activation.eval(&sum), activation.eval(&sum));
    assert_eq!(first.result.unwrap().to_value(), Ok(value!(6)));
    assert_eq!((reads.get(), first.cost, second.cost), (1, 12, 5));
    let error = activation.eval(&broken).result.unwrap_err();
    assert_eq!(error.message(), r#"composited variable "broken" fails to evaluate: division by zero"#);
}

#[derive(Default)]
struct Recorder(RefCell<Vec<AccessRequest>>);

impl Authorizer for Recorder {
    fn authorize(&self, request: &AccessRequest) -> Decision {
        self.0.borrow_mut().push(request.clone());
        Decision { is_allowed: request.verb == "get", ..Decision::default() }
    }
}

#[test]
fn the_authorizer_is_asked_at_most_twice() {
    let env = Env::for_new_expressions(wherry_release::Version::V1_34)
        .with_input("authorizer", Type::authorizer())
        .with_input("authorizer.requestResource", Type::resource_check());
    let source = "authorizer.serviceAccount('ns', 'robot').group('apps').resource('deployments').labelSelector('a=b')\
                  .check('get').allowed() && !authorizer.requestResource.check('delete').allowed() \
                  && (authorizer.path('/healthz').check('get').allowed() || true)";
    let inputs =
        [Val::authorizer(), Val::resource_check(AccessRequest { resource: "pods".into(), ..Default::default() })];
    let (program, recorder) = (env.compile(source).unwrap(), Recorder::default());
    let outcome = Activation::new(&|slot| Ok(inputs[slot].clone())).with_authorizer(&recorder).eval(&program);
    assert_eq!(outcome.result.unwrap_err().message(), "operation cancelled: actual cost limit exceeded");
    let asked = recorder.0.take();
    assert_eq!(asked.iter().map(|request| request.resource.as_str()).collect::<Vec<_>>(), ["deployments", "pods"]);
    assert_eq!(asked[0].service_account, Some(("ns".into(), "robot".into())));
    assert_eq!(asked[0].label_selector.to_string(), "a=b");
}

#[test]
fn object_literals_become_trees() {
    let env = Env::for_new_expressions(wherry_release::Version::V1_34).with_object_literals();
    let source =
        "[JSONPatch{op: 'add', path: '/' + jsonpatch.escapeKey('a/~'), value: Object.spec{n: 1, ?m: optional.none()}}]";
    let patch = env.compile(source).unwrap();
    assert_eq!(patch.result_type().to_string(), "list(JSONPatch)");
    assert_eq!(
        patch.eval(&[]).result.unwrap().to_value(),
        Ok(value!([{"op": "add", "path": "/a~1~0", "value": {"n": 1}}]))
    );

    let is_well_named =
        |source: &str| env.compile(source).unwrap().eval(&[]).result.unwrap().check_object_names().is_ok();
    assert!(is_well_named("Object{spec: Object.spec{ports: [Object.spec.ports{port: 80}]}}"));
    assert!(!is_well_named("Object{spec: Object.status{}}"));
    let refusal = env.compile("JSONPatch{op: 1}").unwrap_err().to_string();
    assert!(
        refusal.starts_with("ERROR: <input>:1:13: expected type of field 'op' is 'string' but provided type is 'int'")
    );
}

#[test]
fn added_functions_run_on_any_thread() {
    static EXTRA: LazyLock<Library> = LazyLock::new(|| {
        let mut library = Library::default();
        library.function("text.twice", "string -> string", Price::UNIT, |call| Ok(call.text(0)?.repeat(2).into()));
        library
    });
    let program = Env::for_new_expressions(wherry_release::Version::V1_34)
        .with_library(&EXTRA)
        .compile("text.twice('ab')")
        .unwrap();
    let result = std::thread::scope(|scope| scope.spawn(|| program.eval(&[]).result).join().unwrap());
    assert_eq!(result.unwrap().as_str(), Some("abab"));
}
