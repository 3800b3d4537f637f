//! Rules have grown stricter over the releases. What an object was stored with stays valid in its updates.

use wherry_release::{Gate, Release, Version};

#[derive(Clone, Copy)]
pub(super) struct Allowances {
    pub release: Release,
    /// The server's `--allow-privileged`.
    pub privileged: bool,
    pub invalid_deletion_cost: bool,
    pub partial_huge_pages: bool,
    pub invalid_affinity_values: bool,
    pub invalid_node_affinity_values: bool,
    pub invalid_spread_selectors: bool,
    pub repeated_spread_keys: bool,
    pub unmerged_spread_keys: bool,
    pub escaping_token_paths: bool,
    pub host_namespace_sysctls: bool,
    pub restart_rules: bool,
    pub restart_all_containers: bool,
    pub restarting_init_resize: bool,
    pub selinux_mount_option: bool,
}

impl Allowances {
    pub fn of_new_objects(release: Release, privileged: bool) -> Allowances {
        Allowances {
            release,
            privileged,
            invalid_deletion_cost: !release.has(Gate::PodDeletionCost),
            partial_huge_pages: false,
            invalid_affinity_values: false,
            invalid_node_affinity_values: false,
            invalid_spread_selectors: false,
            repeated_spread_keys: false,
            unmerged_spread_keys: false,
            escaping_token_paths: false,
            host_namespace_sysctls: false,
            restart_rules: release.has(Gate::ContainerRestartRules),
            restart_all_containers: release.has(Gate::RestartAllContainersOnContainerExits),
            restarting_init_resize: !release.is_at_least(Version::V1_36),
            selinux_mount_option: release.has(Gate::SELinuxMount),
        }
    }
}
