//! `[[queue]]`.

use gangway_scheduler::policy::Queue;
use gangway_wire::member::check_name;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::Mistake;
use super::readers::{filled_list, limit, number, priority};
use crate::values::Name;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[queue]] section")]
pub(super) struct QueueSection {
    name: Spanned<String>,
    #[serde(default, deserialize_with = "weight")]
    weight: Option<f64>,
    #[serde(default, deserialize_with = "limit")]
    max_cpus: Option<u64>,
    #[serde(default, deserialize_with = "priority")]
    priority: i32,
    #[serde(default, deserialize_with = "filled_list")]
    users: Vec<Name>,
}

fn weight<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    number(from, 0.001..=1e6).map(Some)
}

/// Keeps the file's order, which decides a user's usual queue, but for moving a parent before its children.
pub(super) fn assemble(sections: Vec<QueueSection>) -> Result<Vec<Queue>, Mistake> {
    let find = |name: &str| sections.iter().position(|it| it.name.get_ref() == name);
    let mut order = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let name = section.name.get_ref();
        let at_name = |cause| Mistake::at(&section.name, cause);
        (name.split('/').try_for_each(check_name))
            .map_err(|cause| at_name(format!("{name:?}: between slashes, {cause}")))?;
        if find(name) != Some(index) {
            return Err(at_name(format!(
                "there is already a queue {name}; rename or remove one"
            )));
        }
        let outer = name.match_indices('/').map(|(end, _)| &name[..end]);
        for needed in outer.chain([name.as_str()]) {
            let absent = || {
                format!(
                    "queue {name} lies inside {needed}, which does not exist; add a [[queue]] of that name"
                )
            };
            let found = find(needed).ok_or_else(|| at_name(absent()))?;
            if !order.contains(&found) {
                order.push(found);
            }
        }
    }
    Ok(order.into_iter().map(|it| sections[it].queue()).collect())
}

impl QueueSection {
    fn queue(&self) -> Queue {
        Queue {
            name: self.name.get_ref().clone(),
            weight: self.weight.unwrap_or(1.0),
            max_cpus: self.max_cpus,
            priority: self.priority,
            users: self.users.iter().map(|name| name.0.clone()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn a_parent_comes_before_its_children_wherever_it_is_written() {
        let config = Config::parse(
            "[[queue]]\nname = 'a/b/c'\nweight = 3\nmax_cpus = 8\npriority = 2\nusers = ['ann']\n\
             [[queue]]\nname = 'z'\n[[queue]]\nname = 'a/b'\n[[queue]]\nname = 'a'\n",
        );
        let queues = config.unwrap().scheduling.queues;
        let outline: Vec<_> = queues.iter().map(|it| (&*it.name, it.weight)).collect();
        assert_eq!(
            outline,
            [("a", 1.0), ("a/b", 1.0), ("a/b/c", 3.0), ("z", 1.0)]
        );
        let Queue {
            max_cpus,
            priority,
            users,
            ..
        } = &queues[2];
        assert_eq!(
            (*max_cpus, *priority, users.concat()),
            (Some(8), 2, "ann".into())
        );
    }
}
