//! An SCC within one namespace, where the ranges that it leaves open are the namespace's.

use std::ops::RangeInclusive;

use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, FieldPath, Value};

pub(crate) const UID_RANGE: &str = "openshift.io/sa.scc.uid-range";
pub(crate) const GROUPS: &str = "openshift.io/sa.scc.supplemental-groups";
pub(crate) const LEVEL: &str = "openshift.io/sa.scc.mcs";

/// OpenShift repeats the ports of all containers under each. Later containers are left out once there are this many.
const MOST_PORT_FAULTS: usize = 10_000;

pub(super) type Ids = RangeInclusive<i64>;

pub(super) enum Users {
    Any,
    NonRoot,
    Exactly(i64),
    Within(Ids),
}

pub(crate) struct Provider<'a> {
    pub(super) scc: &'a Value,
    pub(super) users: Users,
    /// These two are empty where any group will do.
    pub(super) fs_groups: Vec<Ids>,
    pub(super) supplemental_groups: Vec<Ids>,
    /// Null where any will do.
    pub(super) selinux: Value,
}

/// Reads `start/size` or `start-end`.
pub(crate) fn parse_block(text: &str) -> Option<Ids> {
    let number = |text: &str| text.trim().parse::<u32>().ok().map(i64::from);
    let (start, end) = match text.split_once('/') {
        Some((start, size)) => (number(start)?, number(start)? + number(size)? - 1),
        None => text.split_once('-').and_then(|(start, end)| Some((number(start)?, number(end)?)))?,
    };
    (start <= end && end <= u32::MAX.into()).then_some(start..=end)
}

impl<'a> Provider<'a> {
    /// The error names the annotation or the field that cannot be used.
    pub fn new(scc: &'a Value, namespace: &Value) -> Result<Provider<'a>, String> {
        let (name, place) = (scc.name(), namespace.name());
        let unusable = |cause: String| format!("error creating provider for SCC {name} in namespace {place}: {cause}");
        let annotation = |key: &str| {
            let text = namespace.annotations().get(key).map(Value::text).filter(|text| !text.is_empty());
            text.ok_or_else(|| format!("error fetching namespace {}: unable to find annotation {key}", Quoted(place)))
        };
        let block = |key: &str, text: &str| {
            let form = r#"block not in the format "<start>/<size>" or "<start>-<end>""#;
            parse_block(text).ok_or_else(|| unusable(format!("annotation {key} is {}: {form}", Quoted(text))))
        };
        let unknown =
            |field: &str| unusable(format!("Unrecognized {field} strategy type {}", scc[field]["type"].text()));
        let groups = |field: &str| -> Result<Vec<Ids>, String> {
            let own = |range: &Value| range["min"].as_int().unwrap_or(0)..=range["max"].as_int().unwrap_or(0);
            match (scc[field]["type"].text(), scc[field]["ranges"].items()) {
                ("RunAsAny", _) => Ok(Vec::new()),
                ("MustRunAs", []) => {
                    let key = if namespace.annotations().contains_key(GROUPS) { GROUPS } else { UID_RANGE };
                    let blocks =
                        annotation(key)?.split(',').map(|text| block(key, text)).collect::<Result<Vec<_>, _>>()?;
                    // Volumes are owned by one group: the namespace's first.
                    Ok(if field == "fsGroup" {
                        blocks.iter().take(1).map(|it| *it.start()..=*it.start()).collect()
                    } else {
                        blocks
                    })
                }
                ("MustRunAs", ranges) => Ok(ranges.iter().map(own).collect()),
                _ => Err(unknown(field)),
            }
        };
        let strategy = &scc["runAsUser"];
        let users = match (strategy["type"].text(), strategy["uidRangeMin"].as_int(), strategy["uidRangeMax"].as_int())
        {
            ("RunAsAny", ..) => Users::Any,
            ("MustRunAsNonRoot", ..) => Users::NonRoot,
            ("MustRunAs", ..) => {
                Users::Exactly(strategy["uid"].as_int().ok_or_else(|| unusable("MustRunAs requires a UID".into()))?)
            }
            ("MustRunAsRange", None, None) => Users::Within(block(UID_RANGE, annotation(UID_RANGE)?)?),
            ("MustRunAsRange", Some(min), Some(max)) => Users::Within(min..=max),
            ("MustRunAsRange", ..) => {
                return Err(unusable("MustRunAsRange requires a UIDRangeMin and a UIDRangeMax".into()));
            }
            _ => return Err(unknown("runAsUser")),
        };
        let mut selinux = Value::Null;
        match scc["seLinuxContext"]["type"].text() {
            "RunAsAny" => {}
            "MustRunAs" => {
                selinux = scc["seLinuxContext"]["seLinuxOptions"].clone();
                selinux.make_map().retain(|_, text| !text.is_zero());
                if selinux["level"].is_null() {
                    selinux.set("level", annotation(LEVEL)?);
                }
            }
            _ => return Err(unknown("seLinuxContext")),
        }
        Ok(Provider {
            scc,
            users,
            fs_groups: groups("fsGroup")?,
            supplemental_groups: groups("supplementalGroups")?,
            selinux,
        })
    }

    pub fn name(&self) -> &'a str {
        self.scc.name()
    }

    pub fn may_run_as_root(&self) -> bool {
        match &self.users {
            Users::Any => true,
            Users::NonRoot => false,
            Users::Exactly(user) => *user == 0,
            Users::Within(users) => users.contains(&0),
        }
    }

    /// The pod with this SCC's defaults, if it then keeps all its rules.
    pub fn apply(&self, pod: &Value) -> Result<Value, FieldErrors> {
        let (mut pod, mut errs, path) =
            (pod.clone(), FieldErrors::new(), FieldPath::new(format!("provider {}: ", self.name())));
        self.default_pod(&mut pod);
        self.check_pod(&mut errs, &pod, &path.child("spec").child("securityContext"));
        let ports = self.forbidden_ports(&pod);
        for list in super::containers::LISTS {
            for index in 0..pod["spec"][list].items().len() {
                let container = self.defaulted_container(&pod, &pod["spec"][list][index]);
                let ports = if index * ports.len() < MOST_PORT_FAULTS { &ports[..] } else { &[] };
                self.check_container(&mut errs, &pod, &container, &path.child(list).index(index), ports);
                pod.entry("spec").entry(list).make_list().make_mut()[index] = container;
            }
        }
        if errs.is_empty() { Ok(pod) } else { Err(errs) }
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn host_ports_are_repeated_under_each_container_within_a_bound() {
        let all = crate::scc::standard_constraints();
        let namespace = value!({"metadata": {"annotations": {(UID_RANGE): "1000/10", (LEVEL): "s0:c1,c0"}}});
        let provider = Provider::new(all.iter().find(|scc| scc.name() == "restricted").unwrap(), &namespace).unwrap();
        let faults = |containers: usize| {
            let containers = vec![value!({"ports": [{"hostPort": 80}]}); containers];
            provider.apply(&value!({"spec": {"containers": containers}})).unwrap_err().len()
        };
        assert_eq!([faults(3), faults(30_000)], [9, MOST_PORT_FAULTS]);
    }
}
