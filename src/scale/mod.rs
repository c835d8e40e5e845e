//! Times one problem at several sizes, and recommends a size.
//!
//! | Module | Holds |
//! |---|---|
//! | `sizes`, `subject`, `site` | the sizes to try; the module or HPL problem; where it runs |
//! | `plan`, `budget` | the runs and their cost, before any starts; the time limit of each |
//! | `directory`, `runs` | the study's files; makes the runs, one at a time |
//! | `findings`, `fit` | speed-up and efficiency; the curve through the times |
//! | `advice` | which size finishes soonest, and its time limit |
//! | `views` | all of that as text, JSON and SVG |

mod advice;
mod budget;
mod directory;
mod findings;
mod fit;
mod plan;
mod runs;
mod site;
mod sizes;
mod subject;
mod views;

use std::path::PathBuf;
use std::process::ExitCode;

use gangway_client::ClientError;
use gangway_wire::units::Walltime;

use self::advice::{Advice, Choice};
pub use self::budget::Budget;
use self::directory::Directory;
use self::findings::Findings;
pub use self::site::Site;
pub use self::sizes::Sizes;
pub use self::subject::Subject;
use self::views::Report;
use crate::terminal;

/// What the user asked for.
pub struct Study {
    pub site: Site,
    pub subject: Subject,
    pub sizes: Sizes,
    pub budget: Budget,
    pub repeats: u32,
}

impl Study {
    pub async fn show_cost(&mut self, as_json: bool) -> anyhow::Result<ExitCode> {
        let plan = self.plan().await?;
        match as_json {
            true => terminal::print_json(&views::json::plan(&plan))?,
            false => terminal::print(&views::text::plan(&plan))?,
        }
        Ok(ExitCode::SUCCESS)
    }

    pub async fn conduct(
        &mut self,
        to: Option<PathBuf>,
        as_json: bool,
    ) -> anyhow::Result<ExitCode> {
        let plan = self.plan().await?;
        terminal::say(views::text::plan(&plan));
        let directory = Directory::create(to, self.subject.inputs()?)?;
        let record = self.run_all(&plan, &directory).await?;
        let findings = Findings::of(&record.runs);
        // What was measured is worth reporting without it.
        let advice = self.advise(&findings).await.unwrap_or_else(|error| {
            terminal::say(format_args!("cannot ask the queue: {error:#}"));
            Advice::default()
        });
        let report = Report {
            plan: &plan,
            record: &record,
            findings: &findings,
            advice: &advice,
            directory: directory.name(),
        };
        let json = views::json::report(&report);
        let mut saved = directory.save(views::JSON_FILE, &format!("{json:#}\n"));
        if !findings.points.is_empty() {
            saved = saved.and(directory.save(views::SVG_FILE, &views::svg::plot(&report)));
        }
        match as_json {
            true => terminal::print_json(&json)?,
            false => terminal::print(&views::text::report(&report))?,
        }
        saved.map(|()| record.exit_code.into())
    }

    /// Asks the queue when each size would start, with the time limit that it would be given.
    async fn advise(&mut self, findings: &Findings) -> anyhow::Result<Advice> {
        let mut choices = Vec::new();
        for estimate in advice::estimates(findings) {
            let limit = estimate.time_limit(self.budget.partition_limit);
            let asked = async {
                let spec = self.spec(estimate.ranks).await?;
                if self.site.is_crowded(&spec.resources) {
                    return Ok(None);
                }
                let wait = self.site.wait(&spec, Walltime::Limited(limit)).await?;
                anyhow::Ok(Some(Choice {
                    estimate,
                    nodes: spec.resources.nodes,
                    limit,
                    wait,
                }))
            };
            match asked.await {
                Ok(choice) => choices.extend(choice),
                Err(error) if is_loss(&error) => return Err(error),
                // It can never run here, so it is no choice.
                Err(_) => {}
            }
        }
        Ok(Advice::among(choices))
    }
}

/// Whether the controller failed to answer, as opposed to refusing.
fn is_loss(error: &anyhow::Error) -> bool {
    (error.downcast_ref()).is_some_and(|error| !matches!(error, ClientError::Refused(_)))
}
