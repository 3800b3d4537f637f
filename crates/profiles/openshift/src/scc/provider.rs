//! An SCC within one namespace, where the ranges that it leaves open are the namespace's.

use std::ops::RangeInclusive;

use wherry_object::gofmt::Quoted;
use wherry_object::{Field, FieldErrors, FieldPath, Value};
use wherry_views::core_v1::{Pod, PodMut, SELinuxOptionsMut};
use wherry_views::{Edit, View};

use crate::api::{GroupStrategy, SecurityContextConstraints};
use crate::containers::ContainerList;

pub(crate) const UID_RANGE: &str = "openshift.io/sa.scc.uid-range";
pub(crate) const GROUPS: &str = "openshift.io/sa.scc.supplemental-groups";
pub(crate) const LEVEL: &str = "openshift.io/sa.scc.mcs";

/// OpenShift repeats the ports of all containers under each. Later containers are left out once there are this many.
pub(super) const MOST_PORT_FAULTS: usize = 10_000;

pub(super) type Ids = RangeInclusive<i64>;

pub(super) enum Users {
    Any,
    NonRoot,
    Exactly(i64),
    Within(Ids),
}

pub(crate) struct Provider<'a> {
    pub(super) scc: SecurityContextConstraints<'a>,
    pub(super) users: Users,
    /// These two are empty where any group will do.
    pub(super) fs_groups: Vec<Ids>,
    pub(super) supplemental_groups: Vec<Ids>,
    /// The `SELinuxOptions` to have, unless any will do.
    pub(super) selinux: Option<Value>,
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

/// Reads the strategies of an SCC, and takes what they leave open from the namespace's annotations.
struct Strategies<'a> {
    scc: SecurityContextConstraints<'a>,
    namespace: &'a Value,
}

impl Strategies<'_> {
    fn users(&self) -> Result<Users, String> {
        let strategy = self.scc.run_as_user();
        match strategy.type_().get() {
            "RunAsAny" => Ok(Users::Any),
            "MustRunAsNonRoot" => Ok(Users::NonRoot),
            "MustRunAs" => {
                let uid = strategy.uid().opt().ok_or_else(|| self.unusable("MustRunAs requires a UID"))?;
                Ok(Users::Exactly(uid))
            }
            "MustRunAsRange" => match (strategy.uid_range_min().opt(), strategy.uid_range_max().opt()) {
                (None, None) => Ok(Users::Within(self.block(UID_RANGE, self.annotation(UID_RANGE)?)?)),
                (Some(min), Some(max)) => Ok(Users::Within(min..=max)),
                _ => Err(self.unusable("MustRunAsRange requires a UIDRangeMin and a UIDRangeMax")),
            },
            other => Err(self.unrecognized(strategy, other)),
        }
    }

    fn selinux(&self) -> Result<Option<Value>, String> {
        let strategy = self.scc.se_linux_context();
        match strategy.type_().get() {
            "RunAsAny" => Ok(None),
            "MustRunAs" => {
                let given = strategy.se_linux_options();
                let mut wanted = Value::empty_map();
                let mut options = SELinuxOptionsMut::of(&mut wanted);
                options.user().copy_from(given.user());
                options.role().copy_from(given.role());
                options.type_().copy_from(given.type_());
                options.level().copy_from(given.level());
                if given.level().is_empty() {
                    options.level().set(self.annotation(LEVEL)?);
                }
                Ok(Some(wanted))
            }
            other => Err(self.unrecognized(strategy, other)),
        }
    }

    fn fs_groups(&self) -> Result<Vec<Ids>, String> {
        let strategy = self.scc.fs_group();
        let groups = self.groups(strategy)?;
        match groups.first() {
            // Volumes are owned by one group: the namespace's first.
            Some(first) if strategy.ranges().is_empty() => Ok(vec![*first.start()..=*first.start()]),
            _ => Ok(groups),
        }
    }

    fn groups(&self, strategy: GroupStrategy<'_>) -> Result<Vec<Ids>, String> {
        match strategy.type_().get() {
            "RunAsAny" => Ok(Vec::new()),
            "MustRunAs" if strategy.ranges().is_empty() => {
                let key = if self.namespace.annotations().contains_key(GROUPS) { GROUPS } else { UID_RANGE };
                self.annotation(key)?.split(',').map(|text| self.block(key, text)).collect()
            }
            "MustRunAs" => Ok(strategy.ranges().iter().map(|range| range.min().get()..=range.max().get()).collect()),
            other => Err(self.unrecognized(strategy, other)),
        }
    }

    fn annotation(&self, key: &str) -> Result<&str, String> {
        match self.namespace.annotations().get(key).map_or("", Value::text) {
            "" => {
                let namespace = Quoted(self.namespace.name());
                Err(format!("error fetching namespace {namespace}: unable to find annotation {key}"))
            }
            text => Ok(text),
        }
    }

    fn block(&self, key: &str, text: &str) -> Result<Ids, String> {
        let form = r#"block not in the format "<start>/<size>" or "<start>-<end>""#;
        parse_block(text).ok_or_else(|| self.unusable(&format!("annotation {key} is {}: {form}", Quoted(text))))
    }

    fn unrecognized(&self, strategy: impl Field, given: &str) -> String {
        self.unusable(&format!("Unrecognized {} strategy type {given}", strategy.field_path()))
    }

    fn unusable(&self, cause: &str) -> String {
        let name = self.scc.raw().name();
        format!("error creating provider for SCC {name} in namespace {}: {cause}", self.namespace.name())
    }
}

impl<'a> Provider<'a> {
    /// The error names the annotation or the field that cannot be used.
    pub fn new(scc: &'a Value, namespace: &Value) -> Result<Provider<'a>, String> {
        let scc = SecurityContextConstraints::of(scc);
        let strategies = Strategies { scc, namespace };
        Ok(Provider {
            scc,
            users: strategies.users()?,
            selinux: strategies.selinux()?,
            fs_groups: strategies.fs_groups()?,
            supplemental_groups: strategies.groups(scc.supplemental_groups())?,
        })
    }

    pub fn name(&self) -> &'a str {
        self.scc.raw().name()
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
        let mut pod = pod.clone();
        self.default_pod(&mut PodMut::of(&mut pod));
        self.default_containers(&mut pod);
        let errs = self.check(Pod::of(&pod));
        if errs.is_empty() { Ok(pod) } else { Err(errs) }
    }

    fn default_containers(&self, pod: &mut Value) {
        let before = pod.clone();
        let mut pod = PodMut::of(pod);
        let Some(mut spec) = pod.spec().if_set() else { return };
        for list in ContainerList::ALL {
            list.edit_each(&mut spec, |_, mut container| self.default_container(Pod::of(&before), &mut container));
        }
    }

    fn check(&self, pod: Pod<'_>) -> FieldErrors {
        let mut errs = FieldErrors::new();
        let path = FieldPath::new(format!("provider {}: ", self.name()));
        self.check_pod(&mut errs, pod, &path.child("spec"));
        let ports = self.forbidden_ports(pod.spec());
        for list in ContainerList::ALL {
            for (index, container) in list.of(pod.spec()).iter().enumerate() {
                let ports = if index * ports.len() < MOST_PORT_FAULTS { &ports[..] } else { &[] };
                self.check_container(&mut errs, pod, container, &path.child(list.name()).index(index), ports);
            }
        }
        errs
    }
}
