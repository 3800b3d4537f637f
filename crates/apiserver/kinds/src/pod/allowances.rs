//! Rules have grown stricter over the releases. What an object was stored with stays valid in its updates.

#[derive(Clone, Copy, Default)]
pub(super) struct Allowances {
    /// The server's `--allow-privileged`.
    pub privileged: bool,
    pub invalid_deletion_cost: bool,
    pub partial_huge_pages: bool,
    pub invalid_affinity_values: bool,
    pub invalid_node_affinity_values: bool,
    pub invalid_spread_selectors: bool,
    pub repeated_spread_keys: bool,
    pub escaping_token_paths: bool,
    pub host_namespace_sysctls: bool,
}
