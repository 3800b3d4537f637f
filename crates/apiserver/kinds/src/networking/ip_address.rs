use wherry_object::GroupResource;
use wherry_views::networking_v1::{IPAddress, IPAddressMut};

use super::validate_reference;
use crate::addresses::canonical_ip_problem;
use crate::prelude::*;

pub(super) struct IpAddresses;

impl Strategy for IpAddresses {
    type View<'a> = IPAddress<'a>;
    type Edit<'a> = IPAddressMut<'a>;

    const TRAITS: Traits =
        Traits { name: NameRule::Custom(|name, _| Vec::from_iter(canonical_ip_problem(name))), ..Traits::DEFAULT };
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("ParentRef", "string", Description::Field("io.k8s.api.networking.v1.IPAddressSpec", "parentRef")),
    ];

    fn validate(&self, errs: &mut FieldErrors, address: IPAddress<'_>, old: Option<IPAddress<'_>>) {
        let parent = address.spec().parent_ref();
        if parent.is_set() {
            validate_reference(errs, parent.group(), parent.resource(), parent.name());
            errs.invalid_each(parent.namespace(), names::path_segment_name(parent.namespace().get()));
        } else {
            errs.required(parent, "");
        }
        if let Some(old) = old {
            validate_immutable(errs, parent, old.spec().parent_ref());
        }
    }

    /// Upstream sends the age although no column is there for it.
    fn row(&self, address: IPAddress<'_>, now: Timestamp) -> Row {
        let parent = address.spec().parent_ref();
        let resource = GroupResource::new(parent.group().get(), parent.resource().get()).to_string().to_lowercase();
        let parts = [Some(resource.as_str()), parent.namespace().opt(), parent.name().opt()];
        row![address.raw().name(), gofmt::join(parts.into_iter().flatten(), "/"), age(address.raw(), now)]
    }
}
