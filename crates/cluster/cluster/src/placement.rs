//! Whether a pod or a volume may be on a node, by the node's labels and taints.

use wherry_object::selector::{LabelRequirement, LabelSelector, Operator};
use wherry_object::{Map, Str, Value};

/// A `NodeSelectorTerm`. An empty one matches no node.
#[derive(Clone, Debug)]
pub struct NodeTerm {
    labels: LabelSelector,
    /// On `metadata.name`, the only field that a term may name.
    names: Vec<LabelRequirement>,
}

impl NodeTerm {
    pub fn new(term: &Value) -> NodeTerm {
        let read = |list: &str| term[list].items().iter().map(requirement).collect::<Option<Vec<_>>>();
        match (read("matchExpressions"), read("matchFields")) {
            (Some(labels), Some(names)) if labels.len() + names.len() > 0 => {
                NodeTerm { labels: labels.into_iter().collect(), names }
            }
            _ => NodeTerm { labels: LabelSelector::nothing(), names: Vec::new() },
        }
    }

    pub fn matches(&self, name: &str, labels: &Map) -> bool {
        self.names.iter().all(|requirement| requirement.admits(Some(name))) && self.labels.matches(labels)
    }
}

fn requirement(expression: &Value) -> Option<LabelRequirement> {
    let operator = match expression["operator"].text() {
        "In" => Operator::In,
        "NotIn" => Operator::NotIn,
        "Exists" => Operator::Exists,
        "DoesNotExist" => Operator::DoesNotExist,
        "Gt" => Operator::GreaterThan,
        "Lt" => Operator::LessThan,
        _ => return None,
    };
    let mut values = Vec::from_iter(expression["values"].items().iter().map(|value| Str::new(value.text())));
    values.sort_unstable();
    Some(LabelRequirement { key: expression["key"].text().into(), operator, values })
}

/// The nodes that something requires. The default is any.
#[derive(Clone, Debug, Default)]
pub struct NodeAffinity {
    labels: LabelSelector,
    /// One of them has to match.
    terms: Option<Vec<NodeTerm>>,
}

impl NodeAffinity {
    /// A `PodSpec`'s `nodeSelector` and required node affinity together.
    pub fn of_pod(spec: &Value) -> NodeAffinity {
        let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        NodeAffinity {
            labels: LabelSelector::from_labels(spec["nodeSelector"].entries()),
            ..Self::of_selector(required)
        }
    }

    /// From a `NodeSelector`, which may be null.
    pub fn of_selector(selector: &Value) -> NodeAffinity {
        let terms = || selector["nodeSelectorTerms"].items().iter().map(NodeTerm::new).collect();
        NodeAffinity { labels: LabelSelector::default(), terms: (!selector.is_null()).then(terms) }
    }

    pub fn matches(&self, name: &str, labels: &Map) -> bool {
        self.labels.matches(labels)
            && self.terms.as_ref().is_none_or(|terms| terms.iter().any(|term| term.matches(name, labels)))
    }

    /// The only nodes that can match, if each term names some, as that of a DaemonSet's pod does.
    pub fn named_nodes(&self) -> Option<Vec<&Str>> {
        let mut named = Vec::new();
        for term in self.terms.as_ref().filter(|terms| !terms.is_empty())? {
            let listed = term.names.iter().find(|requirement| requirement.operator == Operator::In)?;
            let is_in_all =
                |name: &&Str| term.names.iter().all(|it| it.operator != Operator::In || it.admits(Some(name)));
            named.extend(listed.values.iter().filter(is_in_all));
        }
        named.sort_unstable();
        named.dedup();
        Some(named)
    }
}

pub fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let covers = |field: &str| toleration[field].is_zero() || toleration[field] == taint[field];
    let own = toleration["value"].text();
    let numbers = || Some((taint["value"].text().parse::<i64>().ok()?, own.parse::<i64>().ok()?));
    covers("effect")
        && covers("key")
        && match toleration["operator"].text() {
            "" | "Equal" => own == taint["value"].text(),
            "Exists" => true,
            "Gt" => numbers().is_some_and(|(taint, bound)| taint > bound),
            "Lt" => numbers().is_some_and(|(taint, bound)| taint < bound),
            _ => false,
        }
}

/// The taints with one of the `effects` that no toleration covers.
pub fn untolerated<'a>(
    taints: &'a [Value],
    tolerations: &'a [Value],
    effects: &'a [&str],
) -> impl Iterator<Item = &'a Value> {
    let counts = |taint: &&Value| effects.contains(&taint["effect"].text());
    taints.iter().filter(counts).filter(|taint| !tolerations.iter().any(|toleration| tolerates(toleration, taint)))
}

/// Whether a taint keeps a new pod off the node.
pub fn repels(taints: &[Value], tolerations: &[Value]) -> bool {
    untolerated(taints, tolerations, &["NoSchedule", "NoExecute"]).next().is_some()
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn one_term_has_to_match_and_an_empty_one_never_does() {
        let labels = value!({"cores": "8"});
        let matches = |terms: Value| {
            NodeAffinity::of_selector(&value!({"nodeSelectorTerms": terms})).matches("a", labels.entries())
        };
        let cores =
            |operator: &str| value!({"matchExpressions": [{"key": "cores", "operator": operator, "values": ["4"]}]});
        assert!(matches(value!([cores("Lt"), cores("Gt")])));
        assert!(!matches(value!([cores("Lt"), {}])));
        assert!(!matches(value!([{"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["a"]}]}])));
        assert!(NodeAffinity::of_pod(&value!({})).matches("a", labels.entries()));
    }

    #[test]
    fn a_toleration_covers_what_it_leaves_out() {
        let taint = value!({"key": "k", "value": "v", "effect": "NoSchedule"});
        assert!(tolerates(&value!({"operator": "Exists"}), &taint));
        assert!(tolerates(&value!({"key": "k", "value": "v"}), &taint));
        assert!(!tolerates(&value!({"key": "k"}), &taint));
        assert!(!tolerates(&value!({"key": "k", "operator": "Exists", "effect": "NoExecute"}), &taint));
    }
}
