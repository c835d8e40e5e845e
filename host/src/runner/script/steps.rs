//! Turns a script's `srun` into a call for a step, and passes that step's input and output.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::mpsc;

use gangway_abi::MAX_MODULE_BYTES;
use gangway_hpl::dat::{self, Dat, Destination};
use gangway_script::{Runs, Site, Step, Streams};
use gangway_wire::blob::BlobHash;
use gangway_wire::frame;
use gangway_wire::gang::Stream;
use gangway_wire::hpl::{HplSpec, Tests};
use gangway_wire::protocol::{StepCall, StepShape};
use gangway_wire::spec::{Manner, Program, StepSpec};
use parking_lot::Mutex;

use super::Evaluator;
use super::link::{Answer, Ask};

const INPUT_BYTES: usize = 256 << 10;
/// What a shell reports of a command that wrote to a closed pipe.
const BROKEN_PIPE: u8 = 141;

pub(super) fn run(
    evaluator: &Evaluator,
    link: &UnixStream,
    step: Step,
    mut streams: Streams<'_>,
) -> Result<u8, String> {
    let (mut module_file, mut reports_to_stderr) = (None, false);
    let program = match &step.runs {
        Runs::Builtin => Program::Builtin,
        Runs::Module(path) => {
            let hash;
            (hash, module_file) = find_module(evaluator, path)?;
            Program::Module(hash)
        }
        Runs::Hpl => {
            let Dat { input, destination } = read_dat(evaluator, &step.subdirectory)?;
            reports_to_stderr = matches!(destination, Destination::Stderr);
            if let Destination::File(name) = destination {
                let made = create(evaluator, &step.subdirectory.join(&name));
                streams.stdout = made.map_err(|error| format!("{name}: {error}"))?;
            }
            Program::Hpl(HplSpec {
                tests: Tests::Listed(Box::new(input)),
                blas: None,
                json: false,
            })
        }
    };
    let time = step.time.as_deref().map(str::parse).transpose();
    let usual_name = || {
        Some(
            Path::new(step.args.first()?)
                .file_name()?
                .to_str()?
                .to_owned(),
        )
    };
    let call = Box::new(StepCall {
        name: step.name.clone().or_else(usual_name).unwrap_or_default(),
        shape: StepShape {
            ranks: step.shape.ranks,
            nodes: step.shape.nodes,
            ranks_per_node: step.shape.ranks_per_node,
            cpus_per_rank: step.shape.cpus_per_rank,
        },
        time: time.map_err(|error| format!("--time: {error}"))?,
        inputs: None,
        has_input: streams.stdin.is_some(),
        spec: StepSpec {
            program,
            args: step.args,
            env: step.env,
            reproducible: false,
            limits: Default::default(),
            manner: Manner {
                scheduler_variables: true,
                label: step.label,
                subdirectory: step.subdirectory.to_string_lossy().into(),
                ..Manner::default()
            },
        },
    });
    converse(
        link,
        &Ask::Run { call, module_file },
        streams,
        reports_to_stderr,
    )
    .map_err(|error| format!("cannot ask the node for the step: {error}"))?
}

/// A file in the job's directory comes first, since the script may have made or replaced it.
fn find_module(evaluator: &Evaluator, path: &Path) -> Result<(BlobHash, Option<String>), String> {
    let inside = path.strip_prefix(&evaluator.script.working_dir).ok();
    let mut failure = None;
    if let Some((dir, inside)) = evaluator.dir().zip(inside.and_then(Path::to_str)) {
        let hash = |file: cap_std::fs::File| BlobHash::of_reader(file.take(MAX_MODULE_BYTES + 1));
        match dir.open(inside).and_then(hash) {
            Ok((_, size)) if size > MAX_MODULE_BYTES => {
                return Err(format!("{inside} is too large to be a module"));
            }
            Ok((hash, _)) => return Ok((hash, Some(inside.into()))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(format!(
                    "{inside}: there is no such program in the job's directory"
                ));
            }
            // It may be a link out of a shared directory.
            Err(error) => failure = Some(error.to_string()),
        }
    }
    let mut modules = (evaluator.script.script.iter()).flat_map(|script| &script.modules);
    let found = modules.find(|(name, _)| Path::new(name) == path);
    found.map(|(_, hash)| (*hash, None)).ok_or_else(|| {
        let cause =
            failure.unwrap_or("no such program was found when the job was submitted".into());
        format!("{}: {cause}", path.display())
    })
}

fn read_dat(evaluator: &Evaluator, subdirectory: &Path) -> Result<Dat, String> {
    let (path, mut bytes) = (subdirectory.join("HPL.dat"), Vec::new());
    let file = evaluator.working_dir().and_then(|dir| dir.open(&path));
    (file.and_then(|file| file.take(dat::MAX_BYTES).read_to_end(&mut bytes)))
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    dat::parse(&bytes).map_err(|error| format!("{}:{error}", path.display()))
}

fn create(evaluator: &Evaluator, path: &Path) -> io::Result<Box<dyn Write + Send>> {
    evaluator.meter(evaluator.working_dir()?.create(path)?.into_std(), false)
}

fn converse(
    link: &UnixStream,
    run: &Ask,
    mut streams: Streams<'_>,
    is_all_stderr: bool,
) -> io::Result<Result<u8, String>> {
    let writing = Mutex::new(link);
    let ask = |ask: &Ask| writing.lock().write_all(&frame::encode(ask)?);
    ask(run)?;
    std::thread::scope(|scope| {
        let (want, wanted) = mpsc::channel();
        if let Some(mut stdin) = streams.stdin.take() {
            let feed = move || {
                let mut buffer = vec![0; INPUT_BYTES];
                wanted.iter().try_for_each(|()| {
                    // Input that cannot be read has ended.
                    let read = stdin.read(&mut buffer).unwrap_or(0);
                    ask(&Ask::Input(buffer[..read].to_vec().into()))
                })
            };
            std::thread::Builder::new().spawn_scoped(scope, feed)?;
        }
        let mut unwritten = None;
        loop {
            match frame::read_blocking(link)? {
                Answer::WantsInput => _ = want.send(()),
                Answer::Output(_) if unwritten.is_some() => {}
                Answer::Output(output) => {
                    let to = match output.stream {
                        Stream::Stdout if !is_all_stderr => &mut streams.stdout,
                        _ => &mut streams.stderr,
                    };
                    unwritten = to.write_all(&output.bytes).and_then(|()| to.flush()).err();
                    if unwritten.is_some() {
                        ask(&Ask::Stop)?;
                    }
                }
                Answer::Over(over) => {
                    return Ok(match unwritten {
                        Some(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(BROKEN_PIPE),
                        Some(error) => Err(format!("cannot write the step's output: {error}")),
                        None => over.map(|(code, remarks)| {
                            for remark in remarks {
                                let _ = writeln!(streams.stderr, "gangway: {remark}");
                            }
                            code
                        }),
                    });
                }
            }
        }
    })
}
