//! A shell's variables and positional parameters.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{MAX_BYTES, UNKNOWN, weight};
use crate::Invocation;

/// Every variable is an array, most of them of one element. Subshells share them until they write.
pub type Values = Arc<Vec<String>>;

#[derive(Clone, Default, PartialEq)]
pub struct Variable {
    /// Absent in one that is exported and not yet set.
    values: Option<Values>,
    is_exported: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Variables {
    named: Arc<BTreeMap<String, Variable>>,
    bytes: usize,
    pub positional: Values,
}

fn size(name: &str, variable: &Variable) -> usize {
    weight(name)
        + variable
            .values
            .iter()
            .flat_map(|it| it.iter())
            .map(|it| weight(it))
            .sum::<usize>()
}

impl Variables {
    pub fn of(script: &Invocation) -> Self {
        let mut variables = Self {
            positional: Arc::new(script.args.clone()),
            ..Self::default()
        };
        let mut start = |name: &str, value: &str, is_exported| {
            let values = Some(Arc::new(vec![value.replace(UNKNOWN, "")]));
            variables.replace(
                name,
                Some(Variable {
                    values,
                    is_exported,
                }),
            );
        };
        for (name, value) in &script.env {
            start(name, value, true);
        }
        start(
            "PWD",
            &script.dir.to_string_lossy(),
            script.env.iter().any(|it| it.0 == "PWD"),
        );
        start("IFS", " \t\n", false);
        variables
    }

    pub fn values(&self, name: &str) -> Option<Values> {
        self.named.get(name)?.values.clone()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.named
            .get(name)?
            .values
            .as_ref()?
            .first()
            .map(String::as_str)
    }

    /// A variable as it is now, for [`Self::replace`] to bring back.
    pub fn saved(&self, name: &str) -> Option<Variable> {
        self.named.get(name).cloned()
    }

    pub fn replace(&mut self, name: &str, variable: Option<Variable>) {
        self.bytes += variable.as_ref().map_or(0, |it| size(name, it));
        let named = Arc::make_mut(&mut self.named);
        let old = match variable {
            Some(variable) => named.insert(name.to_owned(), variable),
            None => named.remove(name),
        };
        self.bytes -= old.map_or(0, |it| size(name, &it));
    }

    /// Accounts for `added` bytes, and gives the variable to put them in.
    fn grow(&mut self, name: &str, added: usize) -> Result<&mut Variable, String> {
        let added = added
            + if self.named.contains_key(name) {
                0
            } else {
                weight(name)
            };
        if self.bytes + added > MAX_BYTES {
            return Err(format!(
                "variables may hold {} MiB in all; keep {name} in a file",
                MAX_BYTES >> 20
            ));
        }
        self.bytes += added;
        Ok(Arc::make_mut(&mut self.named)
            .entry(name.to_owned())
            .or_default())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) -> Result<(), String> {
        self.set_all(name, vec![value.into()])
    }

    pub fn set_all(&mut self, name: &str, values: Vec<String>) -> Result<(), String> {
        let is_exported = self.named.get(name).is_some_and(|it| it.is_exported);
        self.replace(
            name,
            Some(Variable {
                values: None,
                is_exported,
            }),
        );
        self.extend(name, values)
    }

    pub fn extend(&mut self, name: &str, values: Vec<String>) -> Result<(), String> {
        let variable = self.grow(name, values.iter().map(|it| weight(it)).sum())?;
        Arc::make_mut(variable.values.get_or_insert_default()).extend(values);
        Ok(())
    }

    pub fn append(&mut self, name: &str, text: String) -> Result<(), String> {
        if self.get(name).is_none() {
            return self.set(name, text);
        }
        let values = self.grow(name, text.len())?.values.get_or_insert_default();
        Arc::make_mut(values)[0].push_str(&text);
        Ok(())
    }

    pub fn export(&mut self, name: &str, is_exported: bool) -> Result<(), String> {
        self.grow(name, 0)?.is_exported = is_exported;
        Ok(())
    }

    pub fn exported(&self) -> Vec<(String, String)> {
        let exported = self.named.iter().filter(|(_, it)| it.is_exported);
        exported
            .filter_map(|(name, _)| Some((name.clone(), self.get(name)?.to_owned())))
            .collect()
    }

    /// Keeps what both agree on, and makes the rest [`UNKNOWN`].
    pub fn merge(&mut self, other: &Self) {
        let unknown = Arc::new(vec![UNKNOWN.to_string()]);
        let mine = Arc::clone(&self.named);
        for (name, variable) in mine.iter().chain(other.named.iter()) {
            if self.values(name) != other.values(name) {
                let values = Some(Arc::clone(&unknown));
                self.replace(
                    name,
                    Some(Variable {
                        values,
                        ..*variable
                    }),
                );
            }
        }
        if self.positional != other.positional {
            self.positional = unknown;
        }
    }
}
