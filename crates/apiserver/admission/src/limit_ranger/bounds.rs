//! Compares requests and limits with one item of a LimitRange.

use wherry_object::{Quantity, Value};
use wherry_quota::Amounts;

/// Of a container, a pod or a claim.
pub(super) struct Asked {
    pub requests: Amounts,
    pub limits: Amounts,
}

impl Asked {
    pub fn faults(&self, item: &Value) -> Vec<String> {
        let (per, mut faults) = (item["type"].text(), Vec::new());
        let is_claim = per == "PersistentVolumeClaim";
        let request = |name: &str| ("request", self.requests.0.get(name).copied());
        let limit = |name: &str| ("limit", self.limits.0.get(name).copied());
        for (name, least) in Amounts::of(&item["min"]).0 {
            let fault = outside([request(&name), limit(&name)], |amount| amount < least);
            faults.extend(fault.map(|fault| format!("minimum {name} usage per {per} is {least}{fault}")));
        }
        for (name, most) in Amounts::of(&item["max"]).0 {
            let amounts = [if is_claim { request(&name) } else { limit(&name) }, request(&name)];
            let fault = outside(amounts, |amount| amount > most);
            faults.extend(fault.map(|fault| format!("maximum {name} usage per {per} is {most}{fault}")));
        }
        for (name, most) in Amounts::of(&item["maxLimitRequestRatio"]).0.into_iter().filter(|_| !is_claim) {
            let fault = self.out_of_ratio(&name, most);
            faults.extend(
                fault.map(|fault| format!("{name} max limit to request ratio per {per} is {most}, but {fault}")),
            );
        }
        faults
    }

    fn out_of_ratio(&self, name: &str, most: Quantity) -> Option<String> {
        let amounts = [("request", self.requests.get(name)), ("limit", self.limits.get(name))];
        if let Some((side, _)) = amounts.iter().find(|(_, amount)| amount.is_zero()) {
            return Some(format!("no {side} is specified or {side} is 0"));
        }
        let [request, limit] = amounts.map(|(_, amount)| amount.mul(1000).as_approximate_float());
        let ratio = limit / request;
        (ratio * 1000.0 > most.mul(1000).as_approximate_float()).then(|| format!("provided ratio is {ratio:.6}"))
    }
}

/// The first of the two amounts must be given.
fn outside(amounts: [(&str, Option<Quantity>); 2], is_outside: impl Fn(Quantity) -> bool) -> Option<String> {
    if let (side, None) = amounts[0] {
        return Some(format!(".  No {side} is specified"));
    }
    amounts
        .into_iter()
        .find_map(|(side, amount)| Some(format!(", but {side} is {}", amount.filter(|it| is_outside(*it))?)))
}
