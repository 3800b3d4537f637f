//! Judges one write against quotas.

use wherry_cache::Collection;
use wherry_cluster::ApiResource;
use wherry_object::time::Timestamp;
use wherry_object::{Value, gofmt};

use crate::evaluator::{DEVICE_CLAIMS, Evaluator, PODS, VOLUME_CLAIMS, is_extended_request};
use crate::extended::ExtendedResources;
use crate::{Amounts, scopes, usage};

/// What a create or an update asks of the quotas of its namespace.
pub struct Demand<'a> {
    old: Option<&'a Value>,
    is_status: bool,
    object: &'a Value,
    evaluator: Evaluator<'a>,
    whole: Amounts,
    /// What the object uses beyond its old self.
    increase: Amounts,
}

impl<'a> Demand<'a> {
    /// `resource` is named as in `deployments.apps`. None if no quota can concern the write.
    pub fn of(
        resource: &'a str,
        subresource: &str,
        object: &'a Value,
        old: Option<&'a Value>,
        cache: impl Fn(&ApiResource) -> Collection,
    ) -> Option<Demand<'a>> {
        let evaluator = Evaluator(resource);
        let is_charged = match (resource, subresource, old) {
            (_, "", None) | (PODS, "resize", _) | (VOLUME_CLAIMS, "status", _) => true,
            (PODS, "", Some(old)) => scopes::is_terminating(old) != scopes::is_terminating(object),
            (_, "", Some(_)) => evaluator.looks_inside(),
            _ => false,
        };
        if !is_charged {
            return None;
        }
        let now = Timestamp::now();
        let extended = (resource == DEVICE_CLAIMS).then(|| ExtendedResources::new(cache));
        let whole = evaluator.price(object, extended.as_ref(), now).only(|_, amount| amount.sign() > 0);
        let before = old.map(|old| evaluator.price(old, extended.as_ref(), now)).unwrap_or_default();
        let changes = whole.0.iter().map(|(name, amount)| (name.clone(), *amount - before.get(name)));
        let increase = changes.filter(|(_, change)| change.sign() > 0).collect();
        Some(Demand { old, is_status: subresource == "status", object, evaluator, whole, increase })
    }

    /// The names in a quota's `status.hard` that limit this object.
    pub fn limits<'q>(&self, spec: &Value, status: &'q Value) -> Vec<&'q str> {
        let is_in_scope = self.evaluator.meets_all(self.object, &scopes::requirements(spec));
        let names = status["hard"].entries().keys().map(|name| name.as_str());
        let is_unrelated = |name: &str| {
            self.evaluator.0 == DEVICE_CLAIMS && is_extended_request(name) && !self.whole.0.contains_key(name)
        };
        names.filter(|name| is_in_scope && self.evaluator.measures(name) && !is_unrelated(name)).collect()
    }

    /// What to add to the quota's `status.used`, which may be nothing, or else why the write is forbidden.
    pub fn charge(&self, name: &str, spec: &Value, status: &Value) -> Result<Amounts, String> {
        let limits = self.limits(spec, status);
        if let Some(cause) = usage::unstated(self.object, limits.iter().copied()).filter(|_| self.evaluator.0 == PODS) {
            return Err(format!("failed quota: {name}: {cause}"));
        }
        if limits.iter().any(|limit| status["used"].get(limit).is_none()) {
            return Err(format!("status unknown for quota: {name}, resources: {}", gofmt::join(&limits, ",")));
        }
        let was_in_scope = self.old.is_some_and(|old| self.evaluator.meets_all(old, &scopes::requirements(spec)));
        let requested = if was_in_scope { &self.increase } else { &self.whole }.only(|name, _| limits.contains(&name));
        let (used, hard) = (Amounts::of(&status["used"]), Amounts::of(&status["hard"]));
        let excess = requested.only(|name, amount| used.get(name) + amount > hard.get(name));
        // A status reports what has happened already.
        if excess.0.is_empty() || self.is_status {
            return Ok(requested);
        }
        let [used, hard] = [used, hard].map(|all| all.only(|name, _| excess.0.contains_key(name)));
        Err(format!("exceeded quota: {name}, requested: {excess}, used: {used}, limited: {hard}"))
    }

    /// The names of all that the object uses, or none if the write uses nothing more.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.whole.0.keys().map(|name| name.as_str()).filter(|_| !self.increase.0.is_empty())
    }

    /// Whether the object meets a `ScopedResourceSelectorRequirement`.
    pub fn meets(&self, requirement: &Value) -> bool {
        self.evaluator.meets(self.object, requirement)
    }

    /// Whether a quota has a requirement on this scope that the object meets.
    pub fn is_scoped_by(&self, spec: &Value, scope: &str) -> bool {
        scopes::requirements(spec)
            .iter()
            .any(|requirement| requirement["scopeName"] == scope && self.meets(requirement))
    }
}
