//! `--feature-gates`. `gates.txt` lists the gates and describes its format.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Result, bail};

use crate::flags::values::boolean;

const GATES: &str = include_str!("gates.txt");

/// What becomes of a setting other than the default.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Honoured,
    /// It concerns another component, or a mechanism that wherry does not have.
    Elsewhere,
    Removed,
    Fixed,
}

struct Gate {
    name: &'static str,
    default: bool,
    standing: Standing,
}

fn gates() -> impl Iterator<Item = Gate> {
    let mut standing = Standing::Fixed;
    GATES.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).filter_map(move |word| {
        standing = match word {
            "[honoured]" => Standing::Honoured,
            "[elsewhere]" => Standing::Elsewhere,
            "[removed]" => Standing::Removed,
            "[fixed]" => Standing::Fixed,
            _ => return Some(Gate { name: &word[1..], default: word.starts_with('+'), standing }),
        };
        None
    })
}

/// `[kube:]Name=true` or `[kube:]Name=false`.
#[derive(Debug)]
pub struct GateSetting(&'static str, bool);

impl FromStr for GateSetting {
    type Err = String;

    fn from_str(text: &str) -> Result<GateSetting, String> {
        let (name, value) = text.split_once('=').ok_or_else(|| format!("{text:?} lacks =true or =false"))?;
        let name = name.trim().trim_start_matches("kube:");
        let Some(gate) = gates().find(|gate| gate.name == name) else {
            let hint = crate::flags::nearest(name, gates().map(|gate| gate.name));
            let hint = hint.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
            return Err(format!("unrecognized feature gate {name:?}{hint}"));
        };
        Ok(GateSetting(gate.name, boolean(value.trim()).map_err(|cause| format!("{name}: {cause}"))?))
    }
}

/// The gates that were set.
#[derive(Clone, Debug, Default)]
pub struct Features(BTreeMap<&'static str, bool>);

impl Extend<GateSetting> for Features {
    fn extend<I: IntoIterator<Item = GateSetting>>(&mut self, settings: I) {
        self.0.extend(settings.into_iter().map(|GateSetting(name, value)| (name, value)));
    }
}

impl Features {
    pub fn is_enabled(&self, name: &str) -> bool {
        self.0.get(name).copied().unwrap_or_else(|| gates().any(|gate| gate.name == name && gate.default))
    }

    pub(crate) fn check(&self, warnings: &mut Vec<String>) -> Result<()> {
        for Gate { name, default, standing } in gates() {
            let Some(&value) = self.0.get(name) else { continue };
            let reason = match standing {
                Standing::Removed => "Kubernetes 1.34 no longer has it",
                Standing::Honoured => continue,
                _ if value == default && name != "AllBeta" => continue,
                Standing::Elsewhere => "it concerns another component, or a mechanism that wherry does not have",
                Standing::Fixed => {
                    bail!("--feature-gates: {name}={value} cannot be honoured: only the default is built")
                }
            };
            warnings.push(format!("--feature-gates: {name} has no effect: {reason}"));
        }
        Ok(())
    }
}
