//! Makes a job of a script, and ties each refusal to the line that caused it.
//!
//! | Module | Holds |
//! |---|---|
//! | `source` | a script's text, and how it is told from a module |
//! | `flags` | from a command line to settings, and from settings to `submit`'s parser |
//! | `shape`, `outputs`, `environment` | the flags that other options come down to; output files; variables |
//! | `needs` | the programs and files that the script names, and whether its steps fit |
//! | `latitude` | the choices that depend on the cluster |

mod environment;
mod flags;
mod latitude;
mod needs;
mod outputs;
mod shape;
mod source;

use std::fmt::Display;

use anyhow::{Context, anyhow};
use gangway_client::Client;
use gangway_script::directives::{self, Dialect, Origin, Reading, Setting, Settings};
use gangway_wire::job::{JobId, JobInfo};
use gangway_wire::spec::{JobSpec, Mode, Place, Program, Script};

pub use self::environment::is_job_variable;
pub use self::flags::{Recorded, help_or_version};
use self::latitude::Latitude;
pub use self::source::Source;
use crate::batch::{self, BatchArgs, BatchFlags};
use crate::terminal;
use crate::transfer::{Draft, NOT_QUEUED};

/// What a refusal says, and the flags that it is then about. The first that fits counts.
const BLAME: [(&str, &[&str]); 20] = [
    ("--chdir", &["chdir"]),
    ("--export", &["export"]),
    ("--input-from", &["input-from"]),
    ("--input ", &["input"]),
    ("--limit", &["limit"]),
    ("--dependency", &["dependency"]),
    ("--time=", &["time"]),
    ("there is no partition", &["partition"]),
    ("no node meets", &["constraint"]),
    ("a priority above", &["priority", "nice"]),
    ("GPUs of type", &["gres"]),
    ("lower --gres", &["gres"]),
    ("lower --mem", &["mem", "mem-per-cpu"]),
    ("lower -c", &["cpus-per-task"]),
    ("lower -N", &["nodes"]),
    ("allows a job", &["nodes", "ntasks"]),
    ("lower -n", &["ntasks", "ntasks-per-node", "nodes"]),
    ("may run on", &["ntasks", "ntasks-per-node", "nodes"]),
    ("array tasks in the queue", &["array"]),
    ("the job's name", &["job-name"]),
];

/// A batch job, checked as far as it can be without a controller.
pub struct Batch {
    pub flags: BatchFlags,
    /// Whether the id is not to be printed.
    pub is_quiet: bool,
    /// Whether it is to be printed alone.
    pub is_parsable: bool,
    draft: Draft,
    settings: Settings,
    /// `--open-mode=append`.
    append: Option<Setting>,
    /// A module has none: it gets just what its flags say.
    latitude: Option<Latitude>,
}

impl Batch {
    pub fn of_module(flags: BatchFlags, mut draft: Draft) -> Self {
        flags.add_to(&mut draft.spec);
        Self {
            flags,
            is_quiet: false,
            is_parsable: false,
            draft,
            settings: Settings::default(),
            append: None,
            latitude: None,
        }
    }

    /// `front` is the scheduler whose command was used. What was `given` there outranks the directives.
    pub fn of_script(
        mut source: Source,
        front: Option<Dialect>,
        given: Reading,
    ) -> anyhow::Result<Self> {
        let ignore_pbs = given.get("ignore-pbs").is_some();
        let (mut reading, dialect) =
            directives::read(&source.name, &source.text, front, ignore_pbs)?;
        reading.extend(given);
        reading.warnings.iter().for_each(warn);
        let mut settings = Settings::merge(reading.settings)?;
        settings.take("ignore-pbs");
        let [is_quiet, is_parsable] = ["quiet", "parsable"].map(|it| settings.take(it).is_some());
        if let Some(line) = settings.take("pbs-arguments") {
            let words = shlex::split(line.text());
            source.args = words.ok_or_else(|| line.origin.notice("-F: a quote is not closed"))?;
        }
        if settings.get("job-name").is_none() {
            settings.set("job-name", source.job_name(), &Origin::CommandLine);
        }
        let latitude = shape::resolve(&mut settings)?;
        let variables = environment::Wanted::resolve(&mut settings, front, dialect);
        let append = settings
            .take("open-mode")
            .filter(|it| it.text() == "append");
        outputs::resolve(&mut settings, dialect);

        let BatchArgs { flags, job } = flags::parse(&settings, &source)?;
        let blamed = |error| blame(&settings, error);
        flags.enter_directory().map_err(blamed)?;
        let (text, modules) = (source.text.clone(), Vec::new());
        let script = Script { text, modules };
        let mut draft = (job.load_outer(Program::Script(script), flags.mode())).map_err(blamed)?;
        flags.add_to(&mut draft.spec);
        draft.spec.files.truncates_output = append.is_none();
        variables.apply(&mut draft.spec, &settings, &source);
        outputs::prepare(&mut draft, &settings)?;
        needs::gather(&mut draft, &settings, &source)?;
        Ok(Self {
            flags,
            is_quiet,
            is_parsable,
            draft,
            settings,
            append,
            latitude: Some(latitude),
        })
    }

    /// What `salloc` holds while it runs the command `name`.
    pub fn of_allocation(name: &str, given: Reading) -> anyhow::Result<Self> {
        given.warnings.iter().for_each(warn);
        let mut settings = Settings::merge(given.settings)?;
        let is_quiet = settings.take("quiet").is_some();
        let for_batch = ["array", "error", "output", "parsable", "test-only", "wrap"];
        if let Some(setting) = for_batch.iter().find_map(|flag| settings.get(flag)) {
            let cause = format_args!("--{} is an option of sbatch", setting.flag);
            return Err(setting.origin.notice(cause).into());
        }
        let latitude = shape::resolve(&mut settings)?;
        let (name, text, args) = (name.into(), String::new(), Vec::new());
        let BatchArgs { flags, job } = flags::parse(&settings, &Source { name, text, args })?;
        flags.enter_directory()?;
        let mut draft = job.load_outer(Program::Allocation, Mode::Foreground)?;
        flags.add_to(&mut draft.spec);
        let asked = environment::of_request(draft.spec.resources, &settings);
        draft.spec.step.env = asked.map(|(name, value)| (name.into(), value)).collect();
        Ok(Self {
            flags,
            is_quiet,
            is_parsable: false,
            draft,
            settings,
            append: None,
            latitude: Some(latitude),
        })
    }

    /// Connects, and settles what depends on the cluster.
    pub async fn connect(&mut self) -> anyhow::Result<Client> {
        let (client, spec) = (self.flags.connect().await?, &mut self.draft.spec);
        if let Some(warning) = batch::mail_warning(&client, spec).await? {
            warn(self.settings.origin_of(&["mail-type"]).notice(warning));
        }
        if let Some(latitude) = &self.latitude {
            let settled = latitude.settle(&client, spec, &self.settings).await;
            settled.context(NOT_QUEUED)?;
        }
        Ok(client)
    }

    /// The job as it would wait. Nothing is queued or uploaded.
    pub async fn test(self, client: &Client) -> anyhow::Result<JobInfo> {
        let job = self.draft.test(client).await;
        job.map_err(|error| blame(&self.settings, error.into()))
    }

    /// Also gives the job as it was sent.
    pub async fn queue(self, client: &Client) -> anyhow::Result<(JobId, JobSpec)> {
        let queued = batch::queue(client, self.draft).await;
        let (id, spec) = queued.map_err(|error| blame(&self.settings, error))?;
        if let Some(append) = self.append.filter(|_| spec.files.place != Place::Shared) {
            warn(append.origin.notice(format_args!(
                "ignoring {append}: outside a shared directory, the output is fetched as a whole file"
            )));
        }
        Ok((id, spec))
    }
}

/// The flags of `run` that Slurm's ways of sizing a job come down to.
pub fn size_flags(given: Reading) -> anyhow::Result<Vec<String>> {
    given.warnings.iter().for_each(warn);
    let mut settings = Settings::merge(given.settings)?;
    if shape::resolve(&mut settings)?.takes_all_memory {
        warn("ignoring --mem=0, which only sbatch and salloc take; name a size");
    }
    Ok(settings.iter().map(ToString::to_string).collect())
}

fn warn(warning: impl Display) {
    terminal::say(format_args!(
        "warning: {}",
        terminal::escape(&warning.to_string())
    ));
}

/// Starts `error` with the place of the setting that it is about, if that is not the command line.
fn blame(settings: &Settings, error: anyhow::Error) -> anyhow::Error {
    let message = format!("{error:#}");
    let about = BLAME.iter().find(|(phrase, _)| message.contains(phrase));
    match about.map(|(_, flags)| settings.origin_of(flags)) {
        None | Some(Origin::CommandLine) => error,
        Some(origin) => anyhow!("{}", origin.notice(message)),
    }
}
