use std::collections::HashSet;

use wherry_views::storage_v1::{CSIDriver, CSIDriverMut};

use super::CSI_TRAITS;
use crate::cells::text_or;
use crate::checks::one_of;
use crate::prelude::*;

const SPEC: &str = "io.k8s.api.storage.v1.CSIDriverSpec";
const MODES: [&str; 2] = ["Persistent", "Ephemeral"];

pub(super) struct CsiDrivers(pub Release);

impl Strategy for CsiDrivers {
    type View<'a> = CSIDriver<'a>;
    type Edit<'a> = CSIDriverMut<'a>;

    const TRAITS: Traits = Traits { rechecks_metadata: false, ..CSI_TRAITS };
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("AttachRequired", "boolean", Description::Field(SPEC, "attachRequired")),
        Column::new("PodInfoOnMount", "boolean", Description::Field(SPEC, "podInfoOnMount")),
        Column::new("StorageCapacity", "boolean", Description::Field(SPEC, "storageCapacity")),
        Column::new("TokenRequests", "string", Description::Field(SPEC, "tokenRequests")),
        Column::new("RequiresRepublish", "boolean", Description::Field(SPEC, "requiresRepublish")),
        Column::new("Modes", "string", Description::Field(SPEC, "volumeLifecycleModes")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut driver: CSIDriverMut<'_>) {
        let mut spec = driver.spec().ensure();
        spec.attach_required().default(true);
        spec.pod_info_on_mount().default(false);
        spec.storage_capacity().default(false);
        spec.fs_group_policy().default("ReadWriteOnceWithFSType");
        spec.volume_lifecycle_modes().default(value!(["Persistent"]));
        spec.requires_republish().default(false);
        if self.0.has(Gate::SELinuxMountReadWriteOncePod) {
            spec.se_linux_mount().default(false);
        }
        if self.0.has(Gate::VolumeLimitScaling) {
            spec.prevent_pod_scheduling_if_missing().default(false);
        }
    }

    /// Unlike other kinds, it has no generation until its spec first changes.
    fn prepare(&self, _: &Call<'_>, mut driver: CSIDriverMut<'_>, old: Option<CSIDriver<'_>>) {
        if let Some(old) = old.filter(|old| !driver.view().spec().same_as(old.spec())) {
            driver.metadata().ensure().generation().set(old.raw().generation().saturating_add(1));
        }
    }

    fn validate(&self, errs: &mut FieldErrors, driver: CSIDriver<'_>, old: Option<CSIDriver<'_>>) {
        let (spec, modes) = (driver.spec(), driver.spec().volume_lifecycle_modes());
        one_of(errs, spec.fs_group_policy(), &["File", "None", "ReadWriteOnceWithFSType"]);
        let mut audiences = HashSet::new();
        for request in spec.token_requests().iter() {
            let seconds = request.expiration_seconds();
            match seconds.opt() {
                _ if !audiences.insert(request.audience().get()) => errs.duplicate(request.audience()),
                Some(..600) => errs.invalid(seconds, "may not specify a duration less than 10 minutes"),
                Some(long) if long > 1 << 32 => {
                    errs.invalid(seconds, "may not specify a duration larger than 2^32 seconds")
                }
                _ => {}
            }
        }
        modes.texts().filter(|mode| !MODES.contains(mode)).for_each(|mode| errs.not_supported((modes, mode), &MODES));
        if let Some(..10) = spec.node_allocatable_update_period_seconds().opt() {
            errs.invalid(spec.node_allocatable_update_period_seconds(), "must be greater than or equal to 10 seconds");
        }
        if spec.service_account_token_in_secrets().is_set() && spec.token_requests().is_empty() {
            let cause = "serviceAccountTokenInSecrets is set but no tokenRequests are specified";
            errs.invalid(spec.service_account_token_in_secrets(), cause);
        }
        if let Some(old) = old {
            let misspelt = FieldPath::new("spec.attachedRequired");
            validate_immutable(errs, spec.attach_required().at(&misspelt), old.spec().attach_required());
            validate_immutable(errs, modes, old.spec().volume_lifecycle_modes());
        }
    }

    fn warn(&self, call: &Call<'_>, driver: CSIDriver<'_>, old: Option<CSIDriver<'_>>) {
        let (spec, requests) = (driver.spec(), driver.spec().token_requests());
        let are_new = !requests.is_empty() && !old.is_some_and(|old| requests.same_as(old.spec().token_requests()));
        if are_new
            && !spec.service_account_token_in_secrets().is_set()
            && self.0.has(Gate::CSIServiceAccountTokenSecrets)
        {
            call.warn("spec.serviceAccountTokenInSecrets is unset; if supported by this CSI driver, set to true to prevent possible logging of tokens in volume attributes");
        }
    }

    fn row(&self, driver: CSIDriver<'_>, now: Timestamp) -> Row {
        let spec = driver.spec();
        let audiences = gofmt::join(spec.token_requests().iter().map(|request| request.audience()), ",");
        row![
            driver.raw().name(),
            spec.attach_required().get(),
            spec.pod_info_on_mount().get(),
            spec.storage_capacity().get(),
            if spec.token_requests().is_set() { audiences } else { "<unset>".into() },
            spec.requires_republish().get(),
            text_or(gofmt::join(spec.volume_lifecycle_modes().texts(), ","), "<none>"),
            age(driver.raw(), now),
        ]
    }
}
