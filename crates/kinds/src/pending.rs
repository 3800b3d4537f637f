//! Kinds that are stored and served, but whose own rules are not written yet.

use wherry_views::*;

use crate::prelude::*;

macro_rules! pending {
    ($context:ident; $($module:ident $view:ident $edit:ident $plural:literal $status:literal $(. $option:ident $arguments:tt)*;)*) => {
        vec![$({
            struct Pending;

            impl Strategy for Pending {
                type View<'a> = $module::$view<'a>;
                type Edit<'a> = $module::$edit<'a>;
                const HAS_STATUS: bool = $status;

                fn validate(&self, _: &mut FieldErrors, _: Self::View<'_>, _: Option<Self::View<'_>>) {}
            }

            Resource::stored(&$context.store, $plural, Pending)$(.$option $arguments)*
        }),*]
    };
}

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    pending! { context;
        core_v1 Endpoints EndpointsMut "endpoints" false .namespaced().short_names(&["ep"]);

        core_v1 Event EventMut "events" false .namespaced().short_names(&["ev"]);

        core_v1 LimitRange LimitRangeMut "limitranges" false .namespaced().short_names(&["limits"]);

        core_v1 Node NodeMut "nodes" true .short_names(&["no"]);

        core_v1 ResourceQuota ResourceQuotaMut "resourcequotas" true .namespaced().short_names(&["quota"]);

        core_v1 Service ServiceMut "services" true .namespaced().short_names(&["svc"]).category("all");

        events_v1 Event EventMut "events" false .namespaced().short_names(&["ev"]);

        networking_v1 IngressClass IngressClassMut "ingressclasses" false ;

        networking_v1 Ingress IngressMut "ingresses" true .namespaced().short_names(&["ing"]);

        networking_v1 IPAddress IPAddressMut "ipaddresses" false .short_names(&["ip"]);

        networking_v1 NetworkPolicy NetworkPolicyMut "networkpolicies" false .namespaced().short_names(&["netpol"]);

        networking_v1 ServiceCIDR ServiceCIDRMut "servicecidrs" true ;

        storage_v1 CSIDriver CSIDriverMut "csidrivers" false ;

        storage_v1 CSINode CSINodeMut "csinodes" false ;

        storage_v1 CSIStorageCapacity CSIStorageCapacityMut "csistoragecapacities" false .namespaced();

        storage_v1 StorageClass StorageClassMut "storageclasses" false .short_names(&["sc"]);

        storage_v1 VolumeAttachment VolumeAttachmentMut "volumeattachments" true ;

        storage_v1 VolumeAttributesClass VolumeAttributesClassMut "volumeattributesclasses" false .short_names(&["vac"]);

        apiextensions_v1 CustomResourceDefinition CustomResourceDefinitionMut "customresourcedefinitions" true .short_names(&["crd", "crds"]).category("api-extensions");

        scheduling_v1 PriorityClass PriorityClassMut "priorityclasses" false .short_names(&["pc"]);

        node_v1 RuntimeClass RuntimeClassMut "runtimeclasses" false ;

        discovery_v1 EndpointSlice EndpointSliceMut "endpointslices" false .namespaced();

    }
}
