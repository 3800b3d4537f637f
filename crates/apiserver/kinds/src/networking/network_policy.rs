use wherry_object::selector::LabelSelector;
use wherry_views::networking_v1::{
    IPBlock, NetworkPolicy, NetworkPolicyMut, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
};

use crate::addresses::refuse_ambiguous;
use crate::addresses::{validate_legacy_cidr, warn_about_cidr};
use crate::checks::unset_or_one_of;
use crate::prelude::*;
use crate::workloads::table::selector;

pub(super) struct NetworkPolicies(pub Release);

impl Strategy for NetworkPolicies {
    type View<'a> = NetworkPolicy<'a>;
    type Edit<'a> = NetworkPolicyMut<'a>;

    const TRAITS: Traits = Traits { counts_empty_lists: &["ingress", "egress"], ..Traits::DEFAULT };
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Pod-Selector", "string", Description::text("The pods that the policy applies to")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut policy: NetworkPolicyMut<'_>) {
        let mut spec = policy.spec().ensure();
        spec.ingress().for_each(|mut rule| rule.ports().for_each(|mut port| port.protocol().default("TCP")));
        spec.egress().for_each(|mut rule| rule.ports().for_each(|mut port| port.protocol().default("TCP")));
        let types = if spec.view().egress().is_empty() { value!(["Ingress"]) } else { value!(["Ingress", "Egress"]) };
        spec.policy_types().default(types);
    }

    fn validate(&self, errs: &mut FieldErrors, policy: NetworkPolicy<'_>, old: Option<NetworkPolicy<'_>>) {
        refuse_ambiguous(errs, self.0, (policy.spec(), old.map(NetworkPolicy::spec)), |spec| {
            let sources = spec.ingress().iter().flat_map(|rule| rule.from().iter());
            let blocks =
                sources.chain(spec.egress().iter().flat_map(|rule| rule.to().iter())).map(|peer| peer.ip_block());
            blocks.flat_map(|block| block.except().iter().chain([block.cidr()]))
        });
        let spec = policy.spec();
        let invalid_values = old.is_some_and(|old| LabelSelector::from_value(old.spec().pod_selector().raw()).is_err());
        let leniency = SelectorLeniency { invalid_values, ..SelectorLeniency::default() };
        validate_label_selector(errs, spec.pod_selector(), leniency);
        for (ports, peers) in rules(spec) {
            ports.iter().for_each(|port| validate_port(errs, port));
            peers.iter().for_each(|peer| validate_peer(errs, peer, leniency));
        }
        let types = spec.policy_types();
        if types.len() > 2 {
            return errs.invalid(types, "may not specify more than two policyTypes");
        }
        types.iter().for_each(|direction| unset_or_one_of(errs, direction, &["Ingress", "Egress"]));
    }

    fn warn(&self, call: &Call<'_>, policy: NetworkPolicy<'_>, _: Option<NetworkPolicy<'_>>) {
        for block in rules(policy.spec()).flat_map(|(_, peers)| peers.iter()).map(NetworkPolicyPeer::ip_block) {
            [block.cidr()].into_iter().chain(block.except().iter()).for_each(|cidr| warn_about_cidr(call, cidr));
        }
    }

    fn row(&self, policy: NetworkPolicy<'_>, now: Timestamp) -> Row {
        row![policy.raw().name(), selector(policy.spec().pod_selector()), age(policy.raw(), now)]
    }
}

type Rule<'a> = (ListOf<'a, NetworkPolicyPort<'a>>, ListOf<'a, NetworkPolicyPeer<'a>>);

fn rules(spec: NetworkPolicySpec<'_>) -> impl Iterator<Item = Rule<'_>> {
    let incoming = spec.ingress().iter().map(|rule| (rule.ports(), rule.from()));
    incoming.chain(spec.egress().iter().map(|rule| (rule.ports(), rule.to())))
}

fn validate_port(errs: &mut FieldErrors, entry: NetworkPolicyPort<'_>) {
    unset_or_one_of(errs, entry.protocol(), &["TCP", "UDP", "SCTP"]);
    let (port, end) = (entry.port(), entry.end_port());
    if let Some(first) = port.as_int() {
        errs.invalid_each(port, names::port_number(first));
        let Some(last) = end.opt() else { return };
        if last < first {
            errs.invalid((end, first), "must be greater than or equal to `port`");
        }
        return errs.invalid_each(end, names::port_number(last));
    }
    if end.is_set() {
        let state = if port.is_set() { "non-numeric" } else { "not specified" };
        errs.invalid(end, format_args!("may not be specified when `port` is {state}"));
    }
    errs.invalid_each(port, port.as_str().map(names::port_name).unwrap_or_default());
}

fn validate_peer(errs: &mut FieldErrors, peer: NetworkPolicyPeer<'_>, leniency: SelectorLeniency) {
    let selectors = [peer.pod_selector(), peer.namespace_selector()];
    selectors.iter().for_each(|selector| validate_label_selector(errs, *selector, leniency));
    let has_selector = selectors.iter().any(|selector| selector.is_set());
    if let Some(block) = peer.ip_block().if_set() {
        validate_block(errs, block);
        if has_selector {
            errs.forbidden(peer, "may not specify both ipBlock and another peer");
        }
    } else if !has_selector {
        errs.required(peer, "must specify a peer");
    }
}

fn validate_block(errs: &mut FieldErrors, block: IPBlock<'_>) {
    if block.cidr().is_empty() {
        return errs.required(block.cidr(), "");
    }
    let Some(whole) = validate_legacy_cidr(errs, block.cidr(), block.cidr().get()) else { return };
    for text in block.except().iter() {
        let part = validate_legacy_cidr(errs, text, text.get());
        if part.is_some_and(|part| !whole.contains_cidr(&part) || part.prefix() == whole.prefix()) {
            errs.invalid(text, "must be a strict subset of `cidr`");
        }
    }
}
