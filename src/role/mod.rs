//! Roles: a prompt, a tier and a permission under one name, and the result lines that they end with.

mod codex;
mod contract;
mod line;
mod load;
mod markdown;
mod name;
mod plan;
mod prompt;
mod remark;
mod report;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use contract::{Conclusion, Contract};
pub use prompt::{Assignment, with_known_findings};
pub use remark::StatedRemark;
pub use report::Report;

/// The role that carries out a brief unless the brief names another.
pub const WORKER: &str = "worker";

/// The role that writes tests from the brief alone.
pub const EXAMINER: &str = "examiner";

/// Which model runs, with which permission, and what it is told.
#[derive(Clone, Debug, PartialEq)]
pub struct Role {
    pub name: String,
    pub description: String,
    pub tier: String,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission: Permission,
    pub prompt: String,
}

impl Role {
    /// What a role is until its file says more.
    fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            tier: if name::built_in(name) == Some("advisor") { "primary" } else { "lightweight" }
                .into(),
            agent: None,
            model: None,
            effort: None,
            permission: Permission::ReadOnly,
            prompt: String::new(),
        }
    }
}

/// Whether what a role changes is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Write,
    ReadOnly,
}

/// The built-in roles and those of one checkout.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// By [`name::key`]. A role whose file is broken keeps its name, so that nothing stands in for it.
    by_name: BTreeMap<String, Result<Role, Skipped>>,
    /// The built-in roles that no file has taken over.
    built_in: BTreeSet<&'static str>,
    pub skipped: Vec<Skipped>,
}

/// A file that gave no role, or not the one that it is named for.
#[derive(Clone, Debug, PartialEq)]
pub struct Skipped {
    /// From the top of the checkout.
    pub path: PathBuf,
    pub reason: String,
    /// The built-in role whose part it would have played.
    pub meant_for: Option<&'static str>,
}

/// A role that cannot be used. The message says what to do.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("there is no role named `{name}`; use one of {}, or add it to .briefdeck/roles/", known.join(", "))]
    Unknown { name: String, known: Vec<String> },
    #[error("the role `{name}` cannot be used: {}: {reason}", path.display())]
    Broken { name: String, path: PathBuf, reason: String },
}

impl Roles {
    /// The role with this name, however it is spelt, or else the one whose usual name it is.
    pub fn get(&self, name: &str) -> Result<&Role, Error> {
        let usual = || self.by_name.get(&name::key(name::built_in(name)?));
        match self.by_name.get(&name::key(name)).or_else(usual) {
            Some(Ok(role)) => Ok(role),
            Some(Err(Skipped { path, reason, .. })) => {
                Err(Error::Broken { name: name.into(), path: path.clone(), reason: reason.clone() })
            }
            None => {
                let known = self.all().iter().map(|role| role.name.clone()).collect();
                Err(Error::Unknown { name: name.into(), known })
            }
        }
    }

    /// The roles in a list such as `Reviewer/GitHub/CI Analyst`, where a slash may be part of a name.
    pub fn listed(&self, list: &str) -> Result<Vec<&Role>, Error> {
        let whole = self.get(list);
        if let Err(Error::Unknown { .. }) = whole {
            for (slash, _) in list.rmatch_indices('/') {
                if let Ok(first) = self.get(&list[..slash]) {
                    return Ok([vec![first], self.listed(&list[slash + 1..])?].concat());
                }
            }
        }
        Ok(vec![whole?])
    }

    /// A warning for each file that was meant to play this role, and does not.
    pub fn passed_over(&self, role: &str) -> impl Iterator<Item = String> {
        let files = self.skipped.iter().filter(move |file| file.meant_for == Some(role));
        files.map(move |Skipped { path, reason, .. }| {
            format!("{} does not play the {role}: {reason}", path.display())
        })
    }

    /// Every usable role, in order of name.
    pub fn all(&self) -> Vec<&Role> {
        self.by_name.values().flatten().collect()
    }
}
