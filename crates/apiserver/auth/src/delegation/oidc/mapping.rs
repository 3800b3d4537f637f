//! From a verified token's claims to its user.

use crate::user::CREDENTIAL_ID;
use crate::{User, jwt};
use wherry_cel::Type;
use wherry_config::Problem;
use wherry_object::{Str, Value, format_str};

use super::config::{JwtAuthenticator, Mapping, require};
use crate::delegation::expression::{Expression, user_type};

enum Source {
    Absent,
    Claim { name: String, prefix: String },
    Computed(Expression),
}

/// An expression that must hold, and what to say otherwise.
struct Rule(Expression, String);

pub(super) struct Mapper {
    username: Source,
    groups: Source,
    uid: Source,
    extra: Vec<(Str, Expression)>,
    required: Vec<(String, String)>,
    claim_rules: Vec<Rule>,
    user_rules: Vec<Rule>,
}

fn claims_input() -> (&'static str, Type) {
    ("claims", Type::map(Type::String, Type::Dyn))
}

impl Source {
    fn compile(name: &str, mapping: &Mapping) -> Result<Source, Problem> {
        let field = format!("claimMappings.{name}");
        let takes_prefix = name != "uid" && !mapping.claim.is_empty();
        let rule = "is required beside the claim for a username or groups, where it may be empty, and only there";
        require(mapping.prefix.is_some() == takes_prefix, &format!("{field}.prefix"), rule)?;
        match (mapping.claim.as_str(), mapping.expression.as_str()) {
            ("", "") if name == "username" => Err(Problem::at(field, "claim or expression is required")),
            ("", "") => Ok(Source::Absent),
            ("", source) => {
                Expression::compile(&format!("{field}.expression"), source, claims_input()).map(Source::Computed)
            }
            (name, "") => Ok(Source::Claim { name: name.into(), prefix: mapping.prefix.clone().unwrap_or_default() }),
            _ => Err(Problem::at(field, "claim and expression can't both be set")),
        }
    }

    fn one(&self, what: &str, claims: &Value) -> Result<Str, String> {
        let (found, prefix) = match self {
            Source::Absent => return Ok(Str::default()),
            Source::Claim { name, prefix } => (claims[name.as_str()].clone(), prefix.as_str()),
            Source::Computed(expression) => (expression.evaluate(claims)?, ""),
        };
        let text = found.as_str().filter(|text| what != "username" || !text.is_empty());
        Ok(format_str!("{prefix}{}", text.ok_or_else(|| format!("the token gives no string for the {what}"))?))
    }

    fn several(&self, claims: &Value) -> Result<Vec<Str>, String> {
        match self {
            Source::Absent => Ok(Vec::new()),
            Source::Claim { name, .. } if claims.get(name).is_none() && claims["_claim_names"].get(name).is_some() => {
                Err(format!("the claim {name:?} is distributed, which is not supported"))
            }
            Source::Claim { name, prefix } => {
                let found =
                    jwt::texts(&claims[name.as_str()]).ok_or_else(|| format!("the claim {name:?} holds no strings"))?;
                Ok(found.into_iter().map(|text| format_str!("{prefix}{text}")).collect())
            }
            Source::Computed(expression) => strings(expression, claims),
        }
    }
}

fn strings(expression: &Expression, claims: &Value) -> Result<Vec<Str>, String> {
    let found = expression.evaluate(claims)?;
    let found = jwt::texts(&found).ok_or("expression must return a string or a list of strings")?;
    Ok(found.into_iter().filter(|text| !text.is_empty()).map(Str::new).collect())
}

fn enforce(rules: &[Rule], input: &Value) -> Result<(), String> {
    rules.iter().try_for_each(|Rule(expression, message)| match expression.holds(input)? {
        true => Ok(()),
        false => Err(format!("validation expression '{}' failed: {message}", expression.source())),
    })
}

impl Mapper {
    pub fn compile(config: &JwtAuthenticator) -> Result<Mapper, Problem> {
        let mappings = &config.claim_mappings;
        let mut mapper = Mapper {
            username: Source::compile("username", &mappings.username)?,
            groups: Source::compile("groups", &mappings.groups)?,
            uid: Source::compile("uid", &mappings.uid)?,
            extra: Vec::new(),
            required: Vec::new(),
            claim_rules: Vec::new(),
            user_rules: Vec::new(),
        };
        for (index, extra) in mappings.extra.iter().enumerate() {
            let [key, value] = ["key", "valueExpression"].map(|field| format!("claimMappings.extra[{index}].{field}"));
            extra.check(&key)?;
            require(mapper.extra.iter().all(|(known, _)| *known != extra.key), &key, "is repeated")?;
            mapper
                .extra
                .push((Str::new(&extra.key), Expression::compile(&value, &extra.value_expression, claims_input())?));
        }
        for (index, rule) in config.claim_validation_rules.iter().enumerate() {
            let field = format!("claimValidationRules[{index}]");
            match [&rule.claim, &rule.required_value, &rule.expression, &rule.message].map(String::is_empty) {
                [false, _, true, true] => mapper.required.push((rule.claim.clone(), rule.required_value.clone())),
                [true, true, false, _] => {
                    let condition =
                        Expression::condition(&format!("{field}.expression"), &rule.expression, claims_input())?;
                    mapper.claim_rules.push(Rule(condition, rule.message.clone()));
                }
                _ => {
                    return Err(Problem::at(
                        field,
                        "must have a claim and its requiredValue, or an expression and its message",
                    ));
                }
            }
        }
        for (index, rule) in config.user_validation_rules.iter().enumerate() {
            let user = ("user", user_type("kubernetes.UserInfo", ["username", "uid"], Vec::new()));
            let condition =
                Expression::condition(&format!("userValidationRules[{index}].expression"), &rule.expression, user)?;
            mapper.user_rules.push(Rule(condition, rule.message.clone()));
        }
        mapper.check_email(&mappings.username.expression).map(|()| mapper)
    }

    /// Anyone can claim an address, so a name that is made of one must come with a look at `email_verified`.
    fn check_email(&self, username: &str) -> Result<(), Problem> {
        let uses =
            |source: &str, claim| source.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == claim);
        let others = self.extra.iter().map(|(_, it)| it).chain(self.claim_rules.iter().map(|rule| &rule.0));
        let is_checked = others.map(Expression::source).chain([username]).any(|source| uses(source, "email_verified"));
        let uses_email =
            ["claims.email", "claims.?email"].iter().any(|it| username.contains(it)) && uses(username, "email");
        let rule =
            "uses claims.email, so it, an extra mapping or a claim validation rule must use claims.email_verified";
        require(is_checked || !uses_email, "claimMappings.username.expression", rule)
    }

    pub fn user(&self, claims: &Value) -> Result<User, String> {
        let claims = &with_doubles(claims);
        let is_by_email = matches!(&self.username, Source::Claim { name, .. } if name == "email");
        if is_by_email && claims.get("email_verified").is_some_and(|verified| verified.as_bool() != Some(true)) {
            return Err("email not verified".into());
        }
        let (name, uid) = (self.username.one("username", claims)?, self.uid.one("uid", claims)?);
        let mut user = User { name, uid, groups: self.groups.several(claims)?, ..User::default() };
        let id = claims["jti"].as_str().filter(|id| !id.is_empty());
        user.extra.extend(id.map(|id| (CREDENTIAL_ID.into(), vec![format_str!("JTI={id}")])));
        for (key, expression) in &self.extra {
            user.extra
                .extend(Some((key.clone(), strings(expression, claims)?)).filter(|(_, values)| !values.is_empty()));
        }
        if let Some((claim, _)) =
            self.required.iter().find(|(claim, value)| claims[claim.as_str()].as_str() != Some(value))
        {
            return Err(format!("required claim {claim} is absent or has another value"));
        }
        enforce(&self.claim_rules, claims)?;
        let mut described = user.collections();
        described.set("username", &user.name);
        described.set("uid", &user.uid);
        enforce(&self.user_rules, &described).map(|()| user)
    }
}

/// Expressions are written for Go, whose JSON knows no integers.
fn with_doubles(value: &Value) -> Value {
    match value {
        Value::Int(number) => Value::Float(*number as f64),
        Value::List(items) => items.iter().map(with_doubles).collect(),
        Value::Map(map) => Value::Map(map.iter().map(|(key, member)| (key.clone(), with_doubles(member))).collect()),
        other => other.clone(),
    }
}
