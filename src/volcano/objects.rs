//! The manifest's objects.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use super::{Request, WORK_DIR};
use crate::hosts::{INTERFACE, node, pods};

const SECRET_DIR: &str = "/run/gangway";
/// The account in the Containerfile.
const ACCOUNT: u32 = 10001;
/// What a pod needs beside its ranks, chiefly to compile.
const OVERHEAD_MEBIBYTES: u64 = 512;
/// Leaves room for `-worker-1022` in a host name.
const MAX_NAME_BYTES: usize = 50;

#[derive(clap::Args)]
pub struct Settings {
    /// The image, built from Gangway's Containerfile
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    image: String,
    /// The name of the Job, and the start of every other object's
    #[arg(long, default_value = "gangway", value_parser = job_name)]
    name: String,
    /// Volcano's queue
    #[arg(long, default_value = "default", value_parser = object_name)]
    queue: String,
    /// Work on this PersistentVolumeClaim, which holds the module and its input, and keeps its results
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    pub claim: Option<String>,
}

fn object_name(text: &str) -> Result<String, &'static str> {
    let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
    let is_label = |label: &str| {
        label.starts_with(is_plain)
            && label.ends_with(is_plain)
            && label.chars().all(|it| is_plain(it) || it == '-')
    };
    (text.len() <= 253 && text.split('.').all(is_label))
        .then(|| text.into())
        .ok_or("expected small letters and digits, with hyphens or dots between them")
}

/// It also names a Service, whose rules are the strictest.
fn job_name(text: &str) -> Result<String, String> {
    let fits = text.len() <= MAX_NAME_BYTES
        && text.starts_with(|first: char| first.is_ascii_lowercase())
        && !text.contains('.');
    object_name(text).ok().filter(|_| fits).ok_or_else(|| {
        format!("expected up to {MAX_NAME_BYTES} small letters, digits and inner hyphens, starting with a letter")
    })
}

pub fn manifest(settings: &Settings, request: &Request, secret: &str) -> Value {
    let name = &settings.name;
    let object = |version: &str, kind: &str, suffix: &str, field: &str, content: Value| {
        json!({
            "apiVersion": version,
            "kind": kind,
            "metadata": {"name": format!("{name}{suffix}"), "labels": {"gangway-job": name}},
            field: content,
        })
    };
    let data = json!({"secret": STANDARD.encode(secret)});
    let mut items = vec![object("v1", "Secret", "-secret", "data", data)];

    let mut head = Pod::new(settings, request, &request.words);
    let own_address = json!({"fieldRef": {"fieldPath": "status.podIP"}});
    (head.env).push(json!({"name": INTERFACE, "valueFrom": own_address}));
    // Otherwise the container's runtime would make them, and for root alone to write in.
    for dir in request
        .luggage
        .directories()
        .iter()
        .map(|it| it.to_string_lossy())
    {
        let path = format!("{WORK_DIR}/{dir}");
        (head.mounts).push(json!({"name": "work", "mountPath": path, "subPath": dir}));
    }
    let mut files = Map::new();
    for (index, (path, bytes)) in request.luggage.0.iter().enumerate() {
        let (key, path) = (format!("file-{index}"), path.to_string_lossy());
        (head.mounts).push(json!({"name": "files", "mountPath": path, "subPath": key}));
        files.insert(key, STANDARD.encode(bytes).into());
    }
    if !files.is_empty() {
        items.push(object(
            "v1",
            "ConfigMap",
            "-files",
            "binaryData",
            files.into(),
        ));
        let source = json!({"name": format!("{name}-files")});
        (head.volumes).push(json!({"name": "files", "configMap": source}));
    }

    let mut tasks = vec![head.task(pods::HEAD, 1)];
    tasks[0]["policies"] = json!([
        {"event": "TaskCompleted", "action": "CompleteJob"},
        {"event": "PodFailed", "action": "TerminateJob"},
    ]);
    if request.pods > 1 {
        let worker = Pod::new(settings, request, &[node::COMMAND.into(), "volcano".into()]);
        tasks.push(worker.task(pods::WORKER, request.pods - 1));
    }
    let spec = json!({
        "schedulerName": "volcano",
        "queue": settings.queue,
        "minAvailable": request.pods,
        "plugins": {"env": [], "svc": ["--publish-not-ready-addresses=true"]},
        // Volcano would make a new pod, which the gang cannot take in.
        "policies": [{"event": "PodEvicted", "action": "AbortJob"}],
        "tasks": tasks,
    });
    items.push(object("batch.volcano.sh/v1alpha1", "Job", "", "spec", spec));
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

struct Pod<'a> {
    image: &'a str,
    args: Vec<String>,
    resources: Value,
    env: Vec<Value>,
    mounts: Vec<Value>,
    volumes: Vec<Value>,
}

impl<'a> Pod<'a> {
    fn new(settings: &'a Settings, request: &Request, words: &[String]) -> Self {
        let mut resources = json!({"cpu": request.cpus.to_string()});
        let mut env = vec![
            json!({"name": pods::SECRET, "value": format!("{SECRET_DIR}/secret")}),
            json!({"name": pods::CPUS, "value": request.cpus.to_string()}),
        ];
        if let Some(memory) = request.memory {
            let mebibytes = memory.0.div_ceil(1 << 20);
            resources["memory"] = format!("{}Mi", mebibytes + OVERHEAD_MEBIBYTES).into();
            env.push(json!({"name": pods::MEMORY, "value": format!("{mebibytes}M")}));
        }
        if request.gpus > 0 {
            resources["nvidia.com/gpu"] = request.gpus.to_string().into();
        }
        let work = match &settings.claim {
            Some(claim) => json!({"name": "work", "persistentVolumeClaim": {"claimName": claim}}),
            None => json!({"name": "work", "emptyDir": {}}),
        };
        let secret =
            json!({"secretName": format!("{}-secret", settings.name), "defaultMode": 0o440});
        Self {
            image: &settings.image,
            // Kubernetes would expand `$(NAME)`, and makes `$$` one `$`.
            args: words.iter().map(|word| word.replace('$', "$$")).collect(),
            resources,
            env,
            mounts: vec![
                json!({"name": "work", "mountPath": WORK_DIR}),
                json!({"name": "tmp", "mountPath": "/tmp"}),
                json!({"name": "secret", "mountPath": SECRET_DIR, "readOnly": true}),
            ],
            volumes: vec![
                work,
                json!({"name": "tmp", "emptyDir": {}}),
                json!({"name": "secret", "secret": secret}),
            ],
        }
    }

    fn task(self, name: &str, replicas: u32) -> Value {
        let container = json!({
            "name": "gangway",
            "image": self.image,
            "command": ["gangway"],
            "args": self.args,
            "workingDir": WORK_DIR,
            "env": self.env,
            "resources": {"requests": self.resources, "limits": self.resources},
            "volumeMounts": self.mounts,
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        });
        let spec = json!({
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": ACCOUNT,
                "runAsGroup": ACCOUNT,
                "fsGroup": ACCOUNT,
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [container],
            "volumes": self.volumes,
        });
        json!({"name": name, "replicas": replicas, "template": {"spec": spec}})
    }
}
