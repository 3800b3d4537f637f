use wherry_views::core_v1::{ServiceAccount, ServiceAccountMut};

use crate::prelude::*;

const ENFORCE_SECRETS: &str = "kubernetes.io/enforce-mountable-secrets";

pub(super) struct ServiceAccounts(pub Release);

impl Strategy for ServiceAccounts {
    type View<'a> = ServiceAccount<'a>;
    type Edit<'a> = ServiceAccountMut<'a>;

    const TRAITS: Traits = Traits { returns_deleted: true, ..Traits::DEFAULT };
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Secrets", "string", Description::Field("io.k8s.api.core.v1.ServiceAccount", "secrets")),
        Column::AGE,
    ];

    fn columns(&self) -> &[Column] {
        if self.0.is_at_least(Version::V1_35) { const { &[Column::NAME, Column::AGE] } } else { Self::COLUMNS }
    }

    fn prepare(&self, _: &Call<'_>, mut account: ServiceAccountMut<'_>, _: Option<ServiceAccount<'_>>) {
        account.secrets().for_each(|mut reference| reference.raw_mut().make_map().retain(|key, _| key == "name"));
    }

    /// It has no rules beyond those for metadata.
    fn validate(&self, _: &mut FieldErrors, _: ServiceAccount<'_>, _: Option<ServiceAccount<'_>>) {}

    fn warn(&self, call: &Call<'_>, account: ServiceAccount<'_>, old: Option<ServiceAccount<'_>>) {
        let enforces = |account: ServiceAccount<'_>| account.metadata().annotations().contains_key(ENFORCE_SECRETS);
        if enforces(account) && !old.is_some_and(enforces) {
            call.warn(format!("metadata.annotations[{ENFORCE_SECRETS}]: deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets"));
        }
    }

    fn row(&self, account: ServiceAccount<'_>, now: Timestamp) -> Row {
        if self.0.is_at_least(Version::V1_35) {
            return row![account.raw().name(), age(account.raw(), now)];
        }
        row![account.raw().name(), account.secrets().len(), age(account.raw(), now)]
    }
}
