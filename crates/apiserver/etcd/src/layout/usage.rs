//! The objects whose change reserves something for another one.

use wherry_object::{Quantity, Value};

pub const RESERVING: [&str; 3] =
    ["resourcequotas", "clusterresourcequotas.quota.openshift.io", "ipaddresses.networking.k8s.io"];

/// Takes a charge off a quota that has been changed since. Where less is used than after it, a count has done so.
pub fn refund(before: &Value, charged: &Value, now: &mut Value) {
    for path in [&["status", "used"][..], &["status", "total", "used"]] {
        let [before, charged] = [before, charged].map(|quota| path.iter().fold(quota, |value, key| &value[*key]));
        for (name, after) in charged.entries().iter() {
            let amount = |value: &Value| Quantity::from_value(value).unwrap_or_default();
            let used = amount(&path.iter().fold(&*now, |value, key| &value[*key])[name.as_str()]);
            let charge = amount(after) - amount(&before[name.as_str()]);
            if charge.sign() > 0 && used >= amount(after) {
                path.iter().fold(&mut *now, |value, key| value.entry(key)).set(name.clone(), used - charge);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn a_refund_keeps_later_charges_and_later_counts() {
        let quota = |pods: &str, cpu: &str| value!({"status": {"used": {"pods": pods, "cpu": cpu, "secrets": "4"}}});
        for (mut now, wanted) in [(quota("7", "2"), quota("6", "1500m")), (quota("3", "1"), quota("3", "1"))] {
            refund(&quota("4", "1"), &quota("5", "1500m"), &mut now);
            assert_eq!(now, wanted);
        }
    }
}
