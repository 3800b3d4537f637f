use wherry_views::networking_v1::{ServiceCIDR, ServiceCIDRMut, ServiceCIDRSpec};

use crate::addresses::{canonical_cidr_problem, spans_both_families};
use crate::prelude::*;

pub(super) struct ServiceCidrs;

impl Strategy for ServiceCidrs {
    type View<'a> = ServiceCIDR<'a>;
    type Edit<'a> = ServiceCIDRMut<'a>;

    const TRAITS: Traits = Traits { rechecks_metadata: false, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const CREATES_WITH_STATUS: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("CIDRs", "string", Description::Field("io.k8s.api.networking.v1.ServiceCIDRSpec", "cidrs")),
        Column::AGE,
    ];

    fn prepare(&self, call: &Call<'_>, mut range: ServiceCIDRMut<'_>, old: Option<ServiceCIDR<'_>>) {
        if old.is_none() && call.release().has(Gate::ServiceCIDRStatusFieldWiping) {
            range.status().clear();
        }
    }

    fn validate(&self, errs: &mut FieldErrors, range: ServiceCIDR<'_>, old: Option<ServiceCIDR<'_>>) {
        let Some(old) = old else { return validate_spec(errs, range.spec()) };
        let (cidrs, former) = (range.spec().cidrs(), old.spec().cidrs());
        let gains_family = (former.len(), cidrs.len()) == (1, 2);
        if !gains_family && cidrs.len() != former.len() {
            return validate_immutable(errs, cidrs, former);
        }
        cidrs.iter().zip(former.iter()).for_each(|(cidr, former)| validate_immutable(errs, cidr, former));
        if gains_family {
            validate_spec(errs, range.spec());
        }
    }

    fn prepare_status(&self, _: &Call<'_>, mut range: ServiceCIDRMut<'_>, old: ServiceCIDR<'_>) {
        wherry_registry::keep_metadata(range.raw_mut(), old.raw());
    }

    fn row(&self, range: ServiceCIDR<'_>, now: Timestamp) -> Row {
        row![range.raw().name(), gofmt::join(range.spec().cidrs().texts(), ","), age(range.raw(), now)]
    }
}

fn validate_spec(errs: &mut FieldErrors, spec: ServiceCIDRSpec<'_>) {
    let cidrs = spec.cidrs();
    match cidrs.len() {
        0 => return errs.required(cidrs, "at least one CIDR required"),
        3.. => return errs.invalid((cidrs, spec.raw()), "may only hold up to 2 values"),
        _ => cidrs.iter().for_each(|cidr| errs.invalid_each(cidr, canonical_cidr_problem(cidr.get()))),
    }
    if cidrs.len() == 2 && spans_both_families(cidrs) == Some(false) {
        let rule = "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64";
        errs.invalid((cidrs, spec.raw()), rule);
    }
}
