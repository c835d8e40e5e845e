//! What a script's evaluator and its node say to each other about steps, as frames.

use bytes::Bytes;
use gangway_wire::protocol::{Output, StepCall};
use serde::{Deserialize, Serialize};

/// From the evaluator. Whatever is left over from an earlier step means nothing.
#[derive(Serialize, Deserialize)]
pub(crate) enum Ask {
    Run {
        call: Box<StepCall>,
        /// Where its module lies in the job's directory, unless it came with the script.
        module_file: Option<String>,
    },
    /// One for each [`Answer::WantsInput`]. With no bytes, the input has ended.
    Input(Bytes),
    /// Its output has nowhere to go.
    Stop,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Answer {
    Output(Output),
    WantsInput,
    /// The last. It gives the exit code and what to tell the user, or why the step did not start.
    Over(Result<(u8, Vec<String>), String>),
}
