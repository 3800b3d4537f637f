use wherry_object::names;

#[derive(Clone, Copy)]
pub enum NameRule {
    Subdomain,
    Label,
    Dns1035Label,
    PathSegment,
    /// Gets the name, or with `true` a `generateName`, and returns what is wrong with it.
    Custom(fn(&str, bool) -> Vec<String>),
    /// The kind checks no metadata of its own, so only the checks common to all kinds run, once all else is valid.
    Unchecked,
}

impl NameRule {
    pub fn check(self, name: &str, is_prefix: bool) -> Vec<String> {
        let dns_rule = match self {
            NameRule::Subdomain => names::dns1123_subdomain,
            NameRule::Label => names::dns1123_label,
            NameRule::Dns1035Label => names::dns1035_label,
            NameRule::PathSegment | NameRule::Unchecked if is_prefix => return names::path_segment_prefix(name),
            NameRule::PathSegment | NameRule::Unchecked => return names::path_segment_name(name),
            NameRule::Custom(check) => return check(name, is_prefix),
        };
        match name.strip_suffix('-').filter(|stem| is_prefix && !stem.is_empty()) {
            // A prefix may end in a dash. Upstream masks it together with the character before.
            Some(stem) => dns_rule(&format!("{}a", &stem[..stem.floor_char_boundary(stem.len() - 1)])),
            None => dns_rule(name),
        }
    }
}
