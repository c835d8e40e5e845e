//! How a script's node, or the holder of an allocation, runs a step in it.

use serde::{Deserialize, Serialize};

use super::InputChunk;
use crate::blob::BlobHash;
use crate::job::{Ending, InnerStep};
use crate::spec::StepSpec;
use crate::text::escape;
use crate::units::Walltime;

/// Each is about the step that a nonce names. The asker picks that at random.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StepRequest {
    /// Starts the step once the job's last one is over, unless it was started before. Answered by
    /// `Missing` or `Again`, or by its `Output`s from the cursor `from`, and then `StepOver`.
    Run { call: Box<StepCall>, from: u64 },
    /// Answered as [`super::ClientRequest::Input`] is.
    Input(InputChunk),
    /// Ends the step. Answered by `Done`, and refused if it has not begun.
    Stop,
    /// Says that the asker has all that the step left. Answered by `Done`.
    Release,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepCall {
    pub name: String,
    pub shape: StepShape,
    /// Its limits are not heeded: a step has those of its job.
    pub spec: StepSpec,
    pub time: Option<Walltime>,
    /// A manifest, in a staged job. A script's lists its whole directory, and any other adds to it.
    pub inputs: Option<BlobHash>,
    pub has_input: bool,
}

/// How much of its job's allocation a step takes. What is absent follows from the job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepShape {
    pub ranks: Option<u32>,
    pub nodes: Option<u32>,
    pub ranks_per_node: Option<u32>,
    pub cpus_per_rank: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepOver {
    pub step: InnerStep,
    pub ending: Ending,
    /// What it made or changed in staged directories other than a script's own: a node, and a manifest.
    pub changes: Vec<(String, BlobHash)>,
    pub notes: Vec<String>,
    pub unopened: Vec<String>,
}

impl StepOver {
    /// What to tell the user, made harmless. A lone rank's own exit code speaks for itself.
    pub fn remarks(&self) -> Vec<String> {
        let Self { step, ending, .. } = self;
        let title = format!("step {} ({})", step.number(), escape(&step.name));
        let list = |items: &[String]| -> String {
            (items.iter().map(|item| format!("\n  {}", escape(item)))).collect()
        };
        let is_plain = match ending {
            Ending::Completed => true,
            Ending::RankFailed { summary, .. } => step.ranks == 1 && summary.starts_with("exited"),
            _ => false,
        };
        let failure = (!is_plain).then(|| {
            let (state, cause) = (ending.state(), ending.to_string());
            let cause: Vec<_> = cause.lines().map(escape).collect();
            let (cause, frames) = (cause.join("\n  "), list(&ending.particulars()));
            format!("{title} {state}: {cause}{frames}")
        });
        let unopened = (!self.unopened.is_empty())
            .then(|| format!("{title} could not open:{}", list(&self.unopened)));
        let notes = (self.notes.iter()).map(|note| format!("{title}: {}", escape(note)));
        failure.into_iter().chain(unopened).chain(notes).collect()
    }
}
