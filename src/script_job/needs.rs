//! Gives a job the programs and files that its script names, and holds its steps against its size.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{anyhow, bail};
use gangway_client::Module;
use gangway_script::directives::Settings;
use gangway_script::{Invocation, Runs, Shape, SurveyedStep, TYPED_DIR_VARIABLE};
use gangway_wire::native::{Gpus, Kernel};
use gangway_wire::spec::{JobSpec, Program, Resources};

use super::{Source, warn};
use crate::transfer::Draft;

pub(super) fn gather(
    draft: &mut Draft,
    settings: &Settings,
    source: &Source,
) -> anyhow::Result<()> {
    note_typed_dir(&mut draft.spec);
    let survey = gangway_script::check(&invocation(&draft.spec, source))?;
    survey.warnings.iter().for_each(warn);
    let (mut modules, mut kernels) = (BTreeMap::new(), Vec::new());
    for step in &survey.steps {
        let at_line = |cause: String| anyhow!("{}", source.line(step.line).notice(cause));
        match check_fit(step, &draft.spec).map_err(|cause| at_line(cause.to_string())) {
            Err(misfit) if step.is_conditional => warn(format_args!("{misfit}, if it is to run")),
            fit => fit?,
        }
        kernels.push(match &step.runs {
            Runs::Builtin => None,
            Runs::Hpl => Some(Kernel::Hpl),
            Runs::Module(found) => {
                let name = found.name.to_string_lossy().into_owned();
                if !modules.contains_key(&name) {
                    let module = Module::load(&found.path).map_err(|it| at_line(it.to_string()))?;
                    modules.insert(name.clone(), (module.hash(), module.kernel()));
                    draft.add_module(module, &found.path);
                }
                modules[&name].1
            }
        });
    }
    draft.needed_files.extend(survey.files);
    draft.needed_dirs.extend(survey.dirs);
    let spec = &mut draft.spec;
    let mut most_needed = [Kernel::Hpl, Kernel::Blas].into_iter();
    spec.resources.kernel = most_needed.find(|&kernel| kernels.contains(&Some(kernel)));
    if let Program::Script(script) = &mut spec.step.program {
        script.modules = (modules.into_iter().map(|(name, (hash, _))| (name, hash))).collect();
    }
    warn_of_idle_cpus(&survey.steps, &kernels, spec.resources, settings);
    if spec.resources.gpus != Gpus::None && spec.resources.kernel != Some(Kernel::Hpl) {
        warn((settings.origin_of(&["gres"])).notice(
            "only xhpl can use a GPU, and the script does not run it; the GPUs will stand idle",
        ));
    }
    Ok(())
}

/// A script that was submitted through a link is likely to name its directory that way.
fn note_typed_dir(spec: &mut JobSpec) {
    let dir = Path::new(&spec.files.submit_dir);
    let leads_there = |typed: &String| Path::new(typed).canonicalize().is_ok_and(|it| it == dir);
    let typed = (std::env::var("PWD").ok()).filter(|it| Path::new(it) != dir && leads_there(it));
    spec.step.env.retain(|it| it.0 != TYPED_DIR_VARIABLE);
    (spec.step.env).extend(typed.map(|typed| (TYPED_DIR_VARIABLE.into(), typed)));
}

fn invocation(spec: &JobSpec, source: &Source) -> Invocation {
    let dir = &spec.files.submit_dir;
    let foreseen = [
        ("SLURM_SUBMIT_DIR", dir),
        ("PBS_O_WORKDIR", dir),
        ("SLURM_JOB_NAME", &spec.name),
        ("PBS_JOBNAME", &spec.name),
    ];
    let mut env = spec.step.env.clone();
    env.extend(foreseen.map(|(name, value)| (name.into(), value.clone())));
    Invocation {
        name: source.name.clone(),
        text: source.text.clone(),
        args: source.args.clone(),
        env,
        dir: dir.into(),
    }
}

/// Refuses only what no placement of the job could hold.
fn check_fit(step: &SurveyedStep, spec: &JobSpec) -> anyhow::Result<()> {
    let (shape, job) = (step.shape, spec.resources);
    let most_nodes = job.nodes.unwrap_or(job.ranks);
    if let Some(nodes) = shape.nodes.filter(|&nodes| nodes > most_nodes) {
        bail!(
            "the step needs {nodes} nodes, and the job has {most_nodes}; raise the job's --nodes"
        );
    }
    // Such a job has every CPU of its nodes, however many those turn out to be.
    if !step.is_exact || spec.wishes.exclusive {
        return Ok(());
    }
    let cpus = ranks_of(shape, job).saturating_mul(shape.cpus_per_rank.unwrap_or(1).into());
    if cpus > job.cpus() {
        bail!(
            "the step needs {cpus} CPUs, and the job has {}; \
             raise the job's --ntasks or --cpus-per-task",
            job.cpus()
        );
    }
    Ok(())
}

fn ranks_of(shape: Shape, job: Resources) -> u64 {
    let job_nodes = job.fewest_nodes();
    let nodes = u64::from(shape.nodes.unwrap_or(job_nodes));
    match (shape.ranks, shape.ranks_per_node) {
        (Some(ranks), _) => ranks.into(),
        (None, Some(each)) => nodes * u64::from(each),
        (None, None) => u64::from(job.ranks) * nodes.min(job_nodes.into()) / u64::from(job_nodes),
    }
}

/// `kernels` has the native code of each step. Without any, a rank has one thread.
fn warn_of_idle_cpus(
    steps: &[SurveyedStep],
    kernels: &[Option<Kernel>],
    job: Resources,
    settings: &Settings,
) {
    if steps.iter().any(|step| !step.is_exact) {
        return;
    }
    let busy = |(step, kernel): (&SurveyedStep, &Option<Kernel>)| {
        let threads = kernel.map(|_| step.shape.cpus_per_rank.unwrap_or(job.cpus_per_rank));
        ranks_of(step.shape, job).saturating_mul(threads.unwrap_or(1).into())
    };
    let (used, held) = (
        steps.iter().zip(kernels).map(busy).max().unwrap_or(1),
        job.cpus(),
    );
    let (flags, cause): (&[&str], _) = match used {
        _ if used >= held => return,
        _ if used >= job.ranks.into() && job.kernel.is_none() => (
            &["cpus-per-task"],
            "a rank has one thread, unless it calls the BLAS or is xhpl",
        ),
        _ => (
            &["ntasks", "ntasks-per-node", "nodes", "cpus-per-task"],
            "no step starts that many ranks; srun or mpirun with no count starts them all",
        ),
    };
    warn(settings.origin_of(flags).notice(format_args!(
        "the job can use only {used} of its {held} CPUs: {cause}"
    )));
}
