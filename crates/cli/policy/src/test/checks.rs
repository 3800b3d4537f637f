//! An entry of `checks`: assertion trees over results.

use std::sync::Arc;

use anyhow::Result;
use wherry_manifests::Document;
use wherry_object::{Value, value};
use wherry_policy_engine::{Case, Configuration, NoLookups, Request, RuleKind, Session, find_mismatches};

use super::Row;
use crate::inputs;
use crate::run::Judged;

pub fn run(check: &Document, judged: &[Judged<'_>]) -> Result<Vec<Row>> {
    let source = inputs::checked(check, &["match", "assert", "error"])?;
    let (request, configuration, session) =
        (Request::default(), Configuration::default(), Session::new(Arc::new(NoLookups)));
    let case = Case::new(&request, &configuration, &session);
    let mismatches =
        |tree: &Value, value: &Value| find_mismatches(tree, value, &case).map_err(|cause| check.error("", cause));
    let mut rows = Vec::new();
    for (resource, secrets, response) in
        judged.iter().flat_map(|it| it.responses.iter().map(|response| (&it.resource.value, &it.secrets, response)))
    {
        for (result, written_message) in response.results.iter().zip(&response.written_messages) {
            let described = value!({
                "name": &result.rule,
                "ruleType": match result.kind {
                    RuleKind::Validate => "Validation",
                    RuleKind::Mutate | RuleKind::MutateExisting => "Mutation",
                    RuleKind::Generate => "Generation",
                    RuleKind::VerifyImages => "ImageVerify",
                },
                "message": written_message,
                "status": result.outcome.as_str(),
            });
            let mut is_matched = true;
            for (field, value) in
                [("resource", resource), ("policy", &response.policy.document.value), ("rule", &described)]
            {
                is_matched &=
                    source["match"][field].is_null() || mismatches(&source["match"][field], value)?.is_empty();
            }
            for field in ["assert", "error"].into_iter().filter(|field| is_matched && !source[*field].is_null()) {
                let found = mismatches(&source[field], &described)?;
                let agreement =
                    if field == "assert" { "Ok" } else { "The assertion succeeded but was expected to fail" };
                rows.push(Row {
                    policy: response.policy.name().into(),
                    rule: result.rule.to_string(),
                    resource: format!("{}/{}/{}", resource.namespace(), resource.kind(), resource.name()),
                    is_met: found.is_empty() == (field == "assert"),
                    reason: if found.is_empty() { agreement.into() } else { secrets.hide(&found.join("; ")) },
                    message: result.message.to_string(),
                    place: check.place_of(field).to_string(),
                    ..Row::default()
                });
            }
        }
    }
    if rows.is_empty() {
        let message = "the check matches no result".into();
        rows.push(Row { reason: "Not found".into(), message, place: check.place().to_string(), ..Row::default() });
    }
    Ok(rows)
}
