use wherry_object::Value;

use super::Node;

impl Node {
    /// Fills in what is absent, or null where null is not allowed. A default gets defaults of its own.
    pub fn apply_defaults(&self, value: &mut Value) {
        if !self.has_defaults {
            return;
        }
        if let Some(default) = self.default_value().filter(|_| value.is_null() && !self.is("nullable")) {
            *value = default.clone();
        }
        match value {
            Value::Map(map) => {
                for (name, node) in &self.properties {
                    if let Some(default) = node.default_value().filter(|_| !map.contains_key(name)) {
                        map.insert(name.clone(), default);
                    }
                }
                for (key, member) in map.iter_mut() {
                    self.member(key).into_iter().for_each(|node| node.apply_defaults(member));
                }
            }
            Value::List(items) => {
                if let Some(node) = &self.items {
                    items.make_mut().iter_mut().for_each(|item| node.apply_defaults(item));
                }
            }
            _ => {}
        }
    }
}
