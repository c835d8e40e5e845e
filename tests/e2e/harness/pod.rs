//! Runs the pods of a Volcano Job's manifest without Kubernetes.
//!
//! Each pod has a network stack and a root directory of its own, and an account without rights. It
//! gets its volumes as the kubelet would give them, and the names, variables and files that
//! Volcano 1.15's `svc` and `env` plugins add.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use tempfile::TempDir;

use super::network::Network;
use super::{Finished, GANGWAY, Process, SYSTEM_PATH, Workspace};

/// Gives the root directory `$1` what the image has, with the binary `$2`, and the owner `$3`.
const IMAGE: &str = r#"
    cd "$1"
    mkdir -p dev proc usr opt/bin
    chown -R "$3" .
    touch opt/bin/gangway
    mount -o bind,ro "$2" opt/bin/gangway
    mount -o bind,ro /usr usr
    for link in bin lib lib64; do ln -s "usr/$link" .; done
    mount -o bind,ro /dev dev
    mount -o bind,ro /proc proc
"#;

pub struct Pods {
    network: Network,
    root: TempDir,
}

/// One replica of a task.
struct Pod<'a> {
    name: String,
    index: u64,
    task: &'a Value,
    machine: Workspace,
    address: String,
}

impl Pods {
    /// Gives nothing, and says so, where the test must be skipped.
    pub fn new() -> Option<Self> {
        let (network, root) = (Network::new()?, tempfile::tempdir().unwrap());
        Some(Self { network, root })
    }

    /// Gives what each pod did, by its name. The last pod starts first.
    pub fn run(&self, manifest: &Value) -> BTreeMap<String, Finished> {
        let job = Self::object(manifest, "Job");
        let job_name = text(&job["metadata"]["name"]);
        assert!(
            ["env", "svc"]
                .iter()
                .all(|it| job["spec"]["plugins"][it].is_array())
        );
        let (mut pods, mut hosts, mut dns) = (Vec::new(), BTreeMap::new(), String::new());
        for task in list(&job["spec"]["tasks"]) {
            let task_name = text(&task["name"]);
            for index in 0..task["replicas"].as_u64().unwrap() {
                let name = format!("{job_name}-{task_name}-{index}");
                let machine = self.network.plug_in(self.root.path());
                let address = self.network.newest_address();
                dns += &format!("{address} {name}.{job_name}\n");
                let own: &mut Vec<_> = hosts.entry(task_name).or_default();
                own.push(format!("{name}.{job_name}"));
                pods.push(Pod {
                    name,
                    index,
                    task,
                    machine,
                    address,
                });
            }
        }
        assert_eq!(job["spec"]["minAvailable"], pods.len());
        let mut provided = BTreeMap::new();
        for (task, hosts) in hosts {
            let capitals = task.to_uppercase();
            provided.insert(format!("{task}.host"), hosts.join("\n"));
            provided.insert(format!("VC_{capitals}_HOSTS"), hosts.join(","));
            provided.insert(format!("VC_{capitals}_NUM"), hosts.len().to_string());
        }
        let start = |pod: &Pod| (pod.name.clone(), pod.start(manifest, &provided, &dns));
        let running: Vec<_> = pods.iter().rev().map(start).collect();
        let finish = |(name, process): (String, Process)| (name, process.finish());
        running.into_iter().rev().map(finish).collect()
    }

    pub fn object<'a>(manifest: &'a Value, kind: &str) -> &'a Value {
        let mut items = list(&manifest["items"]).iter();
        items.find(|item| item["kind"] == kind).unwrap()
    }
}

impl Pod<'_> {
    fn start(&self, manifest: &Value, provided: &BTreeMap<String, String>, dns: &str) -> Process {
        let spec = &self.task["template"]["spec"];
        let (container, root) = (&spec["containers"][0], self.machine.dir());
        put(&root, "etc/hosts", dns.as_bytes());
        for (key, value) in provided {
            put(&root, &format!("etc/volcano/{key}"), value.as_bytes());
        }
        for mount in list(&container["volumeMounts"]) {
            let mut volumes = list(&spec["volumes"]).iter();
            let volume = volumes.find(|it| it["name"] == mount["name"]).unwrap();
            fill(&root, mount, volume, manifest);
        }
        let account = &spec["securityContext"];
        let account = format!("{}:{}", account["runAsUser"], account["runAsGroup"]);
        let namespace = self.machine.namespace.as_ref().unwrap();
        let mut image = namespace.command(&root, "sh");
        image.args(["-ec", IMAGE, "sh", ".", GANGWAY, &account]);
        Process::spawn(image).finish().success();

        let mut command = namespace.command(&root, "chroot");
        command.args(["--userspec", &account, ".", "env", "-i", "-C"]);
        command.arg(text(&container["workingDir"]));
        command.arg(format!("PATH=/opt/bin:{SYSTEM_PATH}"));
        for variable in list(&container["env"]) {
            let value = match variable["valueFrom"]["fieldRef"]["fieldPath"].as_str() {
                Some("status.podIP") => &self.address,
                _ => text(&variable["value"]),
            };
            command.arg(format!("{}={value}", text(&variable["name"])));
        }
        let variables = provided.iter().filter(|(key, _)| key.starts_with("VC_"));
        command.args(variables.map(|(name, value)| format!("{name}={value}")));
        command.args(["VC", "VK"].map(|it| format!("{it}_TASK_INDEX={}", self.index)));
        let words = list(&container["command"])
            .iter()
            .chain(list(&container["args"]));
        command.args(words.map(|word| text(word).replace("$$", "$")));
        Process::spawn(command)
    }
}

fn fill(root: &Path, mount: &Value, volume: &Value, manifest: &Value) {
    let place = text(&mount["mountPath"]).trim_start_matches('/');
    if volume["emptyDir"].is_object() {
        return fs::create_dir_all(root.join(place)).unwrap();
    }
    let (kind, field, name) = match volume["secret"].is_object() {
        true => ("Secret", "data", &volume["secret"]["secretName"]),
        false => ("ConfigMap", "binaryData", &volume["configMap"]["name"]),
    };
    let source = Pods::object(manifest, kind);
    assert_eq!(source["metadata"]["name"], *name);
    for (key, encoded) in source[field].as_object().unwrap() {
        let bytes = STANDARD.decode(text(encoded)).unwrap();
        match mount["subPath"].as_str() {
            None => put(root, &format!("{place}/{key}"), &bytes),
            Some(chosen) if chosen == key => put(root, place, &bytes),
            Some(_) => {}
        }
    }
}

fn put(root: &Path, name: &str, bytes: &[u8]) {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}
