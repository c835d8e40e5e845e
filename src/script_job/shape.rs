//! Works out the flags that the other ways of sizing a job come down to.

use gangway_script::directives::{Notice, Setting, Settings};
use gangway_wire::units::Size;

use super::latitude::{Latitude, Packing};
use super::warn;

pub(super) fn resolve(settings: &mut Settings) -> Result<Latitude, Notice> {
    let mut latitude = Latitude {
        packing: packing(settings),
        most_nodes: nodes(settings)?,
        ..Latitude::default()
    };
    if let Some(list) = settings.get("partition").cloned() {
        latitude.partitions = list.text().split(',').map(String::from).collect();
        settings.set("partition", &latitude.partitions[0], &list.origin);
    }
    for (flag, nothing) in [("gres", "none"), ("dependency", ""), ("constraint", "")] {
        if (settings.get(flag)).is_some_and(|it| it.text().eq_ignore_ascii_case(nothing)) {
            settings.take(flag);
        }
    }
    keep_only_gpus(settings);
    let gpus = gpus_per_node(settings)?;
    per_gpu(settings, gpus)?;
    let nodes = count_of(settings, "nodes").unwrap_or(1);
    for (flag, sharers) in [("pbs-chunk-mem", 1), ("pbs-job-mem", nodes)] {
        if let Some(all) = settings.take(flag) {
            let each = size(&all)?.0.div_ceil(sharers.into());
            settings.set("mem", kibibytes(each), &all.origin);
        }
    }
    let is_zero = |size: &Setting| size.text().trim_end_matches(char::is_alphabetic) == "0";
    for flag in ["mem", "mem-per-cpu"] {
        if settings.get(flag).is_some_and(is_zero) {
            latitude.takes_all_memory = settings.take(flag).is_some();
        }
    }
    Ok(latitude)
}

fn packing(settings: &mut Settings) -> Packing {
    let (chunks, place) = (settings.take("pbs-chunks"), settings.take("pbs-place"));
    match (chunks, place.as_ref().map(Setting::text)) {
        (Some(_), Some("pack")) => Packing::OneNode,
        (Some(_), Some("free") | None) => Packing::IfNeedBe,
        _ => Packing::Never,
    }
}

/// Leaves the least of `MIN-MAX` in `--nodes`, and gives the most if the ranks may need more.
fn nodes(settings: &mut Settings) -> Result<Option<u32>, Notice> {
    let Some(nodes) = settings.get("nodes").cloned() else {
        return Ok(None);
    };
    let (least, most) = (nodes.text().split_once('-')).unwrap_or((nodes.text(), nodes.text()));
    let (least, most) = (count(&nodes, least)?, count(&nodes, most)?);
    if least > most {
        return Err(refusal(&nodes, "the least must come first"));
    }
    let ranks = count_of(settings, "ntasks");
    let needed = ranks.zip(count_of(settings, "ntasks-per-node"));
    let needed = needed.map_or(1, |(ranks, each)| ranks.div_ceil(each));
    let chosen = needed.clamp(least, most).min(ranks.unwrap_or(u32::MAX));
    if chosen < least {
        warn(nodes.origin.notice(format_args!(
            "{nodes} is more than --ntasks={chosen}, so the job gets only that many nodes"
        )));
    }
    settings.set("nodes", chosen, &nodes.origin);
    Ok(ranks.map(|ranks| most.min(ranks)))
}

/// Sites count other things with `--gres` too, such as `tmp:10G`.
fn keep_only_gpus(settings: &mut Settings) {
    let Some(gres) = settings.take("gres") else {
        return;
    };
    for item in gres.text().split(',') {
        match item
            .to_lowercase()
            .trim_start_matches("gres/")
            .starts_with("gp")
        {
            true => settings.set("gres", item, &gres.origin),
            false => warn(gres.origin.notice(format_args!(
                "ignoring --gres={item}: only GPUs are counted here"
            ))),
        }
    }
}

/// Leaves them in `--gres`.
fn gpus_per_node(settings: &mut Settings) -> Result<Option<u32>, Notice> {
    let ways = ["gpus", "gpus-per-node", "gpus-per-task"];
    let Some(gpus) = ways.into_iter().find_map(|flag| settings.take(flag)) else {
        let count = |gres: &Setting| gres.text().rsplit(':').next()?.parse().ok();
        return Ok(settings.get("gres").map(|gres| count(gres).unwrap_or(1)));
    };
    let (kind, number) = (gpus.text().rsplit_once(':')).unwrap_or(("", gpus.text()));
    if number == "0" {
        return Ok(None);
    }
    let number = count(&gpus, number)?;
    let per_node = match gpus.flag.as_str() {
        "gpus" => number.div_ceil(pin_nodes(settings, &gpus)),
        "gpus-per-task" => number.saturating_mul(ranks_per_node(settings, &gpus)),
        _ => number,
    };
    let gres = match kind {
        "" => format!("gpu:{per_node}"),
        kind => format!("gpu:{kind}:{per_node}"),
    };
    settings.set("gres", gres, &gpus.origin);
    Ok(Some(per_node))
}

fn per_gpu(settings: &mut Settings, gpus: Option<u32>) -> Result<(), Notice> {
    for flag in ["ntasks-per-gpu", "cpus-per-gpu", "mem-per-gpu"] {
        let Some(each) = settings.take(flag) else {
            continue;
        };
        let gpus = gpus.filter(|&gpus| gpus > 0);
        let gpus = gpus.ok_or_else(|| refusal(&each, "the job has no GPUs; add --gres=gpu:N"))?;
        let on_node = || count(&each, each.text()).map(|each| each.saturating_mul(gpus));
        match flag {
            "ntasks-per-gpu" => settings.set("ntasks-per-node", on_node()?, &each.origin),
            "cpus-per-gpu" => {
                let cpus = on_node()?.div_ceil(ranks_per_node(settings, &each));
                settings.set("cpus-per-task", cpus, &each.origin);
            }
            _ => {
                let bytes = size(&each)?.0.saturating_mul(gpus.into());
                settings.set("mem", kibibytes(bytes), &each.origin);
            }
        }
    }
    Ok(())
}

/// A total can be shared out only among a known number of nodes.
fn pin_nodes(settings: &mut Settings, cause: &Setting) -> u32 {
    if let Some(nodes) = count_of(settings, "nodes") {
        return nodes;
    }
    let ranks = count_of(settings, "ntasks").zip(count_of(settings, "ntasks-per-node"));
    let nodes = ranks.map_or(1, |(ranks, each)| ranks.div_ceil(each));
    settings.set("nodes", nodes, &cause.origin);
    nodes
}

fn ranks_per_node(settings: &mut Settings, cause: &Setting) -> u32 {
    match count_of(settings, "ntasks") {
        Some(ranks) => ranks.div_ceil(pin_nodes(settings, cause)),
        None => count_of(settings, "ntasks-per-node").unwrap_or(1),
    }
}

/// A malformed one is left for the parser to refuse.
fn count_of(settings: &Settings, flag: &str) -> Option<u32> {
    let setting = settings.get(flag)?;
    count(setting, setting.text()).ok()
}

fn count(setting: &Setting, text: &str) -> Result<u32, Notice> {
    let count = text.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| refusal(setting, "expected a whole number above zero"))
}

fn size(setting: &Setting) -> Result<Size, Notice> {
    (setting.text().parse()).map_err(|cause| refusal(setting, cause))
}

fn kibibytes(bytes: u64) -> String {
    format!("{}K", bytes.div_ceil(1024))
}

fn refusal(setting: &Setting, cause: impl std::fmt::Display) -> Notice {
    setting.origin.notice(format_args!("{setting}: {cause}"))
}
