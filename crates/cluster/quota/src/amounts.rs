use std::collections::BTreeMap;
use std::fmt::{self, Display};

use wherry_object::{Quantity, Str, Value, gofmt};

/// Quantities by the name of their resource. Displays as `cpu=1,pods=2`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amounts(pub BTreeMap<Str, Quantity>);

impl Amounts {
    /// Reads a `ResourceList`.
    pub fn of(list: &Value) -> Amounts {
        let entries = list.entries().iter();
        entries.map(|(name, amount)| (name.clone(), Quantity::from_value(amount).unwrap_or_default())).collect()
    }

    pub fn get(&self, name: &str) -> Quantity {
        self.0.get(name).copied().unwrap_or_default()
    }

    pub fn add(&mut self, name: impl Into<Str>, amount: Quantity) {
        self.0.entry(name.into()).and_modify(|sum| *sum += amount).or_insert(amount);
    }

    pub fn add_all(&mut self, other: &Amounts) {
        other.0.iter().for_each(|(name, amount)| self.add(name.clone(), *amount));
    }

    pub fn raise(&mut self, name: impl Into<Str>, amount: Quantity) {
        self.0.entry(name.into()).and_modify(|most| *most = amount.max(*most)).or_insert(amount);
    }

    pub fn only(&self, is_wanted: impl Fn(&str, Quantity) -> bool) -> Amounts {
        let kept = self.0.iter().filter(|(name, amount)| is_wanted(name, **amount));
        kept.map(|(name, amount)| (name.clone(), *amount)).collect()
    }

    pub fn to_value(&self) -> Value {
        Value::Map(self.0.iter().map(|(name, amount)| (name.clone(), *amount)).collect())
    }
}

impl FromIterator<(Str, Quantity)> for Amounts {
    fn from_iter<T: IntoIterator<Item = (Str, Quantity)>>(entries: T) -> Amounts {
        Amounts(entries.into_iter().collect())
    }
}

impl Display for Amounts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&gofmt::join(self.0.iter().map(|(name, amount)| format!("{name}={amount}")), ","))
    }
}
